//! Rings the bell of the terminal that the agent runs on.

use std::fs::File;
use std::io::{ErrorKind, Write};
use std::path::Path;
use std::time::{Duration, Instant};
use std::{env, thread};

use rustix::fs::{Mode, OFlags};
use rustix::termios::{LocalModes, tcgetattr};

use crate::processes;

const SWITCH: &str = "CALLGATE_BELL";
const BELL: &[u8] = b"\x07";
const PATIENCE: Duration = Duration::from_millis(250);
const PAUSE: Duration = Duration::from_millis(2);

pub(super) fn ring(agent: &str) {
    if env::var_os(SWITCH).is_some_and(|value| value == "off") {
        return;
    }
    let Some(mut terminal) = find_terminal(agent) else { return };
    // In that mode, the system stops a process that writes from the background.
    if tcgetattr(&terminal).is_ok_and(|settings| !settings.local_modes.contains(LocalModes::TOSTOP)) {
        write_bell(&mut terminal);
    }
}

/// A terminal takes nothing while the agent is in the middle of drawing on it.
fn write_bell(terminal: &mut impl Write) {
    let started = Instant::now();
    while terminal.write(BELL).is_err_and(|error| error.kind() == ErrorKind::WouldBlock) && started.elapsed() < PATIENCE
    {
        thread::sleep(PAUSE);
    }
}

fn find_terminal(agent: &str) -> Option<File> {
    open(Path::new("/dev/tty")).or_else(|| borrow_terminal(agent))
}

/// Some agents start their hooks with no terminal. One does so from a daemon, which may descend from another session.
fn borrow_terminal(agent: &str) -> Option<File> {
    let ancestors: Vec<u32> = processes::ancestors().collect();
    let (own_sessions, other_sessions): (Vec<u32>, Vec<u32>) =
        processes::running_here(agent).into_iter().partition(|pid| ancestors.contains(pid));
    let likeliest_first = [own_sessions, other_sessions, ancestors].concat();
    likeliest_first.into_iter().find_map(|pid| open(&processes::terminal(pid)?))
}

/// A terminal whose output is paused must not hold the call up for long.
fn open(device: &Path) -> Option<File> {
    let flags = OFlags::WRONLY | OFlags::NONBLOCK | OFlags::NOCTTY | OFlags::CLOEXEC;
    rustix::fs::open(device, flags, Mode::empty()).ok().map(File::from)
}

#[cfg(test)]
mod tests {
    use std::io;

    use super::*;

    /// It refuses the first write.
    #[derive(Default)]
    struct Busy(Option<Vec<u8>>);

    impl Write for Busy {
        fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
            let Some(written) = &mut self.0 else {
                self.0 = Some(Vec::new());
                return Err(ErrorKind::WouldBlock.into());
            };
            written.write(bytes)
        }

        fn flush(&mut self) -> io::Result<()> {
            Ok(())
        }
    }

    #[test]
    fn a_terminal_that_is_busy_for_a_moment_gets_one_bell() {
        let mut terminal = Busy::default();
        write_bell(&mut terminal);
        assert_eq!(terminal.0.as_deref(), Some(BELL));
    }
}
