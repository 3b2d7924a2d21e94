//! Rings the bell of the terminal that the agent runs on.

use std::env;
use std::fs::File;
use std::io::Write;
use std::path::Path;

use rustix::fs::{Mode, OFlags};
use rustix::termios::{LocalModes, tcgetattr};

use crate::processes;

const SWITCH: &str = "CALLGATE_BELL";
const BELL: &[u8] = b"\x07";

pub(super) fn ring(agent: &str) {
    if env::var_os(SWITCH).is_some_and(|value| value == "off") {
        return;
    }
    let Some(mut terminal) = find_terminal(agent) else { return };
    // In that mode, the system stops a process that writes from the background.
    if tcgetattr(&terminal).is_ok_and(|settings| !settings.local_modes.contains(LocalModes::TOSTOP)) {
        let _ = terminal.write(BELL);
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

/// A terminal whose output is paused must not hold the call up.
fn open(device: &Path) -> Option<File> {
    let flags = OFlags::WRONLY | OFlags::NONBLOCK | OFlags::NOCTTY | OFlags::CLOEXEC;
    rustix::fs::open(device, flags, Mode::empty()).ok().map(File::from)
}
