//! The Rust side of the comparison that README.md describes.

use std::error::Error;
use std::time::{Duration, Instant, UNIX_EPOCH};
use std::{env, io};

use callgate::progress::Options;
use callgate::{Call, Gate};

fn main() -> Result<(), Box<dyn Error>> {
    let gate = Gate::builder().policy(env::args().nth(1).ok_or("name a policy")?).build()?;
    let mut options = Options::default();
    let mut reducer = gate.reducer(&options)?;
    for line in io::stdin().lines() {
        match line?.split_at(2) {
            ("C ", call) => println!("{}", serde_json::to_string(&gate.check(&Call::from_json(call.as_bytes())?))?),
            (letter @ ("T " | "L "), call) => {
                let decide = if letter == "T " { Gate::check } else { Gate::decide };
                let call = Call::from_json(call.as_bytes())?;
                let start = Instant::now();
                (0..2_000).for_each(|_| drop(decide(&gate, &call)));
                println!("{}", start.elapsed().as_secs_f64() * 500.0);
            }
            ("O ", json) => {
                options = serde_json::from_str(json)?;
                reducer = gate.reducer(&options)?;
            }
            ("F ", rest) => {
                let (time, text) = rest.split_once(' ').ok_or("no time")?;
                reducer.set_clock(UNIX_EPOCH + Duration::from_millis(time.parse()?));
                reducer.feed(format!("{text}\n").as_bytes())?;
            }
            ("P ", _) => reducer.mark_persisted()?,
            ("R ", _) => reducer = gate.resume(&options, &reducer.snapshot()?)?,
            _ => println!("{}", reducer.summary()?.to_json()),
        }
    }
    Ok(())
}
