//! Days in real time zones. The zones are written as rules, so that no database of them is needed.

use jiff::{SignedDuration, Timestamp};
use serde_json::{Value, json};

use super::{budgeted, call, fault, inputs, lines, report, report_on, response};
use crate::support::{Machine, said};

const LOS_ANGELES: &str = "PST8PDT,M3.2.0,M11.1.0";
const SYDNEY: &str = "AEST-10AEDT,M10.1.0,M4.1.0/3";
/// Its clocks change at midnight.
const SANTIAGO: &str = "<-04>4<-03>,M9.1.6/24,M4.1.6/24";

fn at(time: &str) -> Value {
    let mut line = response(time, "claude-sonnet-4-6", &json!({"input_tokens": 1}));
    line["timestamp"] = time.into();
    line
}

fn in_zone(mut machine: Machine, zone: &str) -> Machine {
    machine.env.push(("TZ", zone.into()));
    machine
}

#[test]
fn a_request_gets_the_offset_of_its_own_time() {
    for (zone, time, day) in [
        (LOS_ANGELES, "2026-07-01T07:30:00Z", "2026-07-01"),
        (LOS_ANGELES, "2026-01-01T07:30:00Z", "2025-12-31"),
        (LOS_ANGELES, "2026-03-09T07:00:00Z", "2026-03-09"),
        (LOS_ANGELES, "2026-11-02T07:59:59Z", "2026-11-01"),
        (SYDNEY, "2026-07-01T13:30:00Z", "2026-07-01"),
        (SYDNEY, "2026-01-01T13:30:00Z", "2026-01-02"),
        (SANTIAGO, "2026-04-05T03:00:00Z", "2026-04-04"),
        (SANTIAGO, "2026-09-06T03:59:59Z", "2026-09-05"),
        (SANTIAGO, "2026-09-06T04:00:00Z", "2026-09-06"),
        ("<+0545>-5:45", "2026-07-01T18:15:00Z", "2026-07-02"),
    ] {
        let machine = in_zone(Machine::new(), zone);
        assert_eq!(inputs(&report_on(&machine, &lines(&[at(time)])), "days", "day"), json!({day: 1}), "{zone} {time}");
    }
}

#[test]
fn since_and_until_choose_local_days() {
    let machine = in_zone(Machine::new(), LOS_ANGELES);
    let file = machine.write("summer.jsonl", fault("summer.jsonl"));
    for (flag, day, input) in
        [("--since", "2026-07-01", 1_000), ("--until", "2026-06-30", 0), ("--until", "2026-07-01T07:10:00Z", 1_000)]
    {
        assert_eq!(report(&machine, &[&file, flag, day])["usage"]["input"], input, "{flag} {day}");
    }
}

#[test]
fn a_date_for_the_ledger_is_a_local_one() {
    let mut machine = Machine::new();
    machine.hook(&machine.payload("ls"));
    let written: Timestamp = machine.ledger(&[])[0]["time"].as_str().unwrap().parse().unwrap();
    // At any time, one of the two has another date than UTC has.
    for hours in [-12, 14] {
        machine.env.push(("TZ", format!("ZONE{}", -hours).into()));
        let date = |days: i64| (written + SignedDuration::from_hours(hours + 24 * days)).to_string()[..10].to_owned();
        assert_eq!(machine.ledger(&["--since", &date(0), "--until", &date(1)]).len(), 1, "{hours}");
    }
}

#[test]
fn a_days_budget_follows_a_change_of_the_clocks() {
    // In this zone it is about noon, and the clocks went forward by two hours at six this morning.
    let now = Timestamp::now();
    let shift = 12 - now.as_second().rem_euclid(86_400) / 3_600;
    let local = jiff::tz::Offset::from_hours(shift as i8).unwrap().to_datetime(now);
    let day = local.day_of_year() - 1;
    let zone = format!("OLD{}NEW{},{day}/6,{day}/23", 2 - shift, -shift);
    let machine = in_zone(budgeted("day_tokens = { deny = 1 }"), &zone);
    let midnight = (now.as_second() + shift * 3_600) / 86_400 * 86_400 - (shift - 2) * 3_600;
    let spent_at = |second| lines(&[at(&Timestamp::from_second(second).unwrap().to_string())]);
    assert_eq!(said(&call(&machine, &machine.write("yesterday.jsonl", spent_at(midnight - 1)))), "allow");
    assert_eq!(said(&call(&machine, &machine.write("today.jsonl", spent_at(midnight)))), "deny");
}
