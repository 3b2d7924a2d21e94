//! A platform that confines nothing.

use std::process::{self, ExitStatus};

use crate::cell::{Cell, Failure, Job, Judge, Outcome};

pub enum NoCell {}

impl Cell for NoCell {
    fn prepare(_job: &Job) -> Result<Self, Failure> {
        Err(Failure::Unavailable("that needs Linux, on x86-64 or ARM64".into()))
    }

    fn start(&mut self, _withheld: &[String]) -> Result<(), Failure> {
        match *self {}
    }

    fn finish(self, _judge: Judge) -> Result<Outcome, Failure> {
        match self {}
    }

    fn end_like(status: ExitStatus) -> ! {
        process::exit(status.code().unwrap_or(1))
    }
}
