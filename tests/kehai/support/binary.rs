//! The real binary, with none of the test's own variables.

use std::io::Write;
use std::path::Path;
use std::process::{Command, Stdio};

use kehai::domain::event::RawEvent;

pub struct Ran {
    pub code: i32,
    pub out: String,
    pub err: String,
}

impl Ran {
    pub fn of(command: &mut Command, input: &[u8]) -> Self {
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut child = command.spawn().unwrap();
        child.stdin.take().unwrap().write_all(input).unwrap();
        let output = child.wait_with_output().unwrap();
        let [out, err] = [output.stdout, output.stderr].map(|it| String::from_utf8(it).unwrap());
        Self { code: output.status.code().unwrap(), out, err }
    }

    #[track_caller]
    pub fn exits(self, code: i32) -> Self {
        assert_eq!(self.code, code, "{}{}", self.out, self.err);
        self
    }

    /// The standard output of a success.
    #[track_caller]
    pub fn ok(self) -> String {
        self.exits(0).out
    }
}

pub fn command(dir: &Path, arguments: &str) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_kehai"));
    command.current_dir(dir).env_clear().args(arguments.split_whitespace());
    command
}

pub fn run(dir: &Path, arguments: &str) -> Ran {
    run_on(dir, arguments, b"")
}

pub fn run_on(dir: &Path, arguments: &str, input: &[u8]) -> Ran {
    Ran::of(&mut command(dir, arguments), input)
}

/// Saves the events as `log.csv`.
pub fn write_log(dir: &Path, events: &[RawEvent<'_>]) {
    let mut rows = csv::Writer::from_path(dir.join("log.csv")).unwrap();
    rows.write_record(["user_id", "timestamp", "url", "event", "goal"]).unwrap();
    for RawEvent { user_id, time, url, event, goal, .. } in events {
        rows.serialize((user_id, time, url, event, goal)).unwrap();
    }
    rows.flush().unwrap();
}
