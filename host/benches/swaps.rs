//! `RULE_MODULE=FILE cargo bench --bench swaps`: memory over 1,000 whole swaps, while three threads decide calls.

#![allow(clippy::unwrap_used, reason = "a benchmark stops at any failure")]

use std::sync::atomic::{AtomicBool, Ordering};
use std::{env, fs, thread};

use callgate::{Call, Gate, Verdict};

fn resident_megabytes() -> f64 {
    let status = fs::read_to_string("/proc/self/status").unwrap();
    status.split("VmRSS:").nth(1).unwrap().split_whitespace().next().unwrap().parse::<f64>().unwrap() / 1e3
}

fn main() {
    let Some(path) = env::var_os("RULE_MODULE") else {
        return println!("Swaps are not measured, as RULE_MODULE names no module.");
    };
    let first = fs::read(path).unwrap();
    // An empty custom section makes it another module.
    let second = [&first[..], &[0, 2, 1, b'x']].concat();
    let (state, is_over) = (tempfile::tempdir().unwrap(), AtomicBool::new(false));
    let gate = Gate::builder().home(state.path()).policy_text("open", "default = 'allow'").build().unwrap();
    let (calls, memory) = thread::scope(|scope| {
        let decide = |_| {
            assert_eq!(gate.check(&Call::shell("echo hello > notes.txt").workspace("/srv/app")).verdict, Verdict::Allow)
        };
        let load =
            move |is_over: &AtomicBool| (0..).take_while(|_| !is_over.load(Ordering::Relaxed)).map(decide).count();
        let threads: Vec<_> = [&is_over; 3].into_iter().map(|is_over| scope.spawn(move || load(is_over))).collect();
        let swap =
            |round: usize| gate.add_module("m", [&first, &second][round % 2], None).map(|_| resident_megabytes());
        let memory: Result<Vec<f64>, _> = (0..1_000).map(swap).collect();
        is_over.store(true, Ordering::Relaxed);
        (threads.into_iter().map(|thread| thread.join().unwrap()).sum::<usize>(), memory.unwrap())
    });
    let (early, late) = (memory[99], memory[999]);
    println!(
        "{calls} calls, none lost. {early:.1} MB after 100 swaps, {late:.1} MB after 1,000: {:.2} times",
        late / early
    );
}
