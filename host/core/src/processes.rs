//! What the system tells of other processes: through `/proc` on Linux, and through `ps` elsewhere.

use std::os::unix::fs::{FileTypeExt, MetadataExt};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{fs, iter};

const HAS_PROC: bool = cfg!(target_os = "linux");
const MOST_ANCESTORS: usize = 256;
/// Places in `/proc/PID/stat`, counted from after the program's name.
const PARENT_FIELD: usize = 1;
const TERMINAL_FIELD: usize = 4;

/// This process's parent, its parent, and so on.
pub fn ancestors() -> impl Iterator<Item = u32> {
    iter::successors(Some(std::os::unix::process::parent_id()), |&pid| parent(pid)).take(MOST_ANCESTORS)
}

fn parent(pid: u32) -> Option<u32> {
    let text = if HAS_PROC { stat_field(pid, PARENT_FIELD)? } else { ps_column(pid, "ppid=")? };
    text.parse().ok().filter(|&parent| parent != 0)
}

/// The device of its controlling terminal.
pub(crate) fn terminal(pid: u32) -> Option<PathBuf> {
    if !HAS_PROC {
        let name = ps_column(pid, "tty=").filter(|name| name.starts_with(char::is_alphabetic))?;
        return Some(Path::new("/dev").join(name));
    }
    let number: u64 = stat_field(pid, TERMINAL_FIELD)?.parse().ok().filter(|&number| number != 0)?;
    let is_it = |about: fs::Metadata| about.file_type().is_char_device() && about.rdev() == number;
    let mut devices = ["/dev/pts", "/dev"].into_iter().flat_map(entries);
    devices.find(|device| device.metadata().is_ok_and(is_it)).map(|device| device.path())
}

/// The processes of a program that work in this process's folder. Without `/proc`, those in any folder.
pub(crate) fn running_here(program: &str) -> Vec<u32> {
    if !HAS_PROC {
        let found = output_of("pgrep", &["-x", "--", program]).unwrap_or_default();
        return found.lines().filter_map(|pid| pid.parse().ok()).collect();
    }
    let Ok(here) = fs::read_link("/proc/self/cwd") else { return Vec::new() };
    let is_here = |pid: &u32| fs::read_link(format!("/proc/{pid}/cwd")).is_ok_and(|folder| folder == here);
    let has_name = |pid: &u32| fs::read_to_string(format!("/proc/{pid}/comm")).is_ok_and(|name| name.trim() == program);
    let all = entries("/proc").filter_map(|entry| entry.file_name().to_str()?.parse().ok());
    all.filter(has_name).filter(is_here).collect()
}

fn entries(folder: &str) -> impl Iterator<Item = fs::DirEntry> {
    fs::read_dir(folder).into_iter().flatten().flatten()
}

fn stat_field(pid: u32, place: usize) -> Option<String> {
    let stat = fs::read(format!("/proc/{pid}/stat")).ok()?;
    let stat = String::from_utf8_lossy(&stat);
    // The program's name is in parentheses, and can hold anything.
    let (_, after_name) = stat.rsplit_once(')')?;
    after_name.split_whitespace().nth(place).map(String::from)
}

fn ps_column(pid: u32, column: &str) -> Option<String> {
    output_of("ps", &["-o", column, "-p", &pid.to_string()])
}

fn output_of(program: &str, arguments: &[&str]) -> Option<String> {
    let output = Command::new(program).args(arguments).output().ok()?;
    Some(String::from_utf8_lossy(&output.stdout).trim().into())
}
