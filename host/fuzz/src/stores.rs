//! The small records of the state folder.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use callgate_agents::Prompts;
use callgate_agents::run::Runs;
use callgate_confine::Ticket;
use callgate_core::calendar::Calendar;
use callgate_core::state::Area;
use callgate_core::{Places, State, inspection};

use crate::in_new_folder;

const FILES: [&str; 8] = [
    "approvals/1.json",
    "approvals/index",
    "prompts/1.jsonl",
    "runs/1.json",
    "sessions/.days",
    "sessions/1.json",
    "spend/1.jsonl",
    "tickets/1",
];

/// Every store is given the same bytes. None fails on them, and `doctor` blames no other file.
pub fn stores(bytes: &[u8]) {
    in_new_folder(|folder| {
        let files = FILES.map(|name| folder.join(name));
        for file in &files {
            fs::create_dir_all(file.parent().unwrap()).unwrap();
            fs::write(file, bytes).unwrap();
            fs::set_permissions(file, PermissionsExt::from_mode(0o600)).unwrap();
        }
        let state = State::new(Places::with(Some(folder.into()), Some("/home/dev".into())));
        assert!(inspection::flaws(&state).iter().all(|flaw| files.contains(&flaw.path)));
        assert!(Prompts::new(&state).catch_up().is_empty());

        // A run is alive while its file is locked.
        let run = fs::File::open(folder.join("runs/1.json")).unwrap();
        run.lock().unwrap();
        Runs::new(&state).around_this_process();

        if let Ok(ticket) = Ticket::read(&folder.join("tickets/1")) {
            ticket.policies();
        }
        let forgotten = state.folder(Area::Sessions).within(|dir| {
            Calendar::note_today(dir).forget(dir, 1);
            Ok(!dir.exists("1.json"))
        });
        assert!(!forgotten.unwrap(), "a new file was taken for an old one");
    });
}
