//! The real binary, serving the folder `data` inside a test's own folder.

use std::io::{BufRead, BufReader};
use std::path::Path;
use std::process::{Child, Command, Stdio};

use rustix::process::{Pid, Signal, kill_process};
use serde_json::{Value, json};
use ureq::Agent;
use ureq::http::Request;

use super::binary::{command, run};
use super::metric_in;

pub fn serve(dir: &Path) -> Command {
    command(dir, "serve --listen 127.0.0.1:0")
}

/// The user id of each event that `kehai export` prints, sorted.
pub fn exported_users(dir: &Path, folder: &str) -> Vec<String> {
    let export = run(dir, &format!("export --data-dir {folder}")).ok();
    let rows = csv::Reader::from_reader(export.as_bytes()).into_records();
    let mut users: Vec<String> = rows.map(|row| row.unwrap()[0].to_owned()).collect();
    users.sort();
    users
}

/// Views of distinct pages. The server assigns their times, so only `id` makes a retry safe.
pub fn views(user: &str, pages: std::ops::Range<usize>) -> String {
    let view = |page| json!({"user_id": user, "url": format!("/{page}"), "id": format!("e{page}")});
    Value::from_iter(pages.map(view)).to_string()
}

pub struct Server {
    pub child: Child,
    pub url: String,
    agent: Agent,
}

impl Server {
    pub fn start(dir: &Path, snapshot_every: &str) -> Self {
        Self::spawn(serve(dir).env("KEHAI_SNAPSHOT_EVERY", snapshot_every).stderr(Stdio::null()))
    }

    pub fn spawn(command: &mut Command) -> Self {
        let mut child = command.stdout(Stdio::piped()).spawn().unwrap();
        let mut line = String::new();
        BufReader::new(child.stdout.take().unwrap()).read_line(&mut line).unwrap();
        let Some(url) = line.trim().strip_prefix("listening on ") else {
            child.wait().unwrap();
            panic!("no start: {}", refusal(command.get_current_dir().unwrap()));
        };
        let agent = Agent::config_builder().http_status_as_error(false).proxy(None).build().into();
        Self { child, url: url.to_owned(), agent }
    }

    pub fn pid(&self) -> Pid {
        Pid::from_child(&self.child)
    }

    pub fn kill(&self) {
        kill_process(self.pid(), Signal::KILL).unwrap();
    }

    pub fn terminate(mut self) {
        kill_process(self.pid(), Signal::TERM).unwrap();
        assert!(self.child.wait().unwrap().success());
    }

    /// The status and the body, or `None` if the server did not answer.
    pub fn send(&self, method: &str, path: &str, body: &str) -> Option<(u16, String)> {
        let request = Request::builder().method(method).uri(format!("{}{path}", self.url));
        let mut response = self.agent.run(request.body(body).unwrap()).ok()?;
        Some((response.status().as_u16(), response.body_mut().read_to_string().ok()?))
    }

    pub fn push(&self, events: &str) -> u16 {
        self.send("POST", "/events", events).unwrap().0
    }

    /// 0 for an unknown user.
    pub fn page_views(&self, user: &str) -> usize {
        match self.send("GET", &format!("/users/{user}"), "").unwrap() {
            (404, _) => 0,
            (_, body) => {
                let profile = &serde_json::from_str::<Value>(&body).unwrap()["profiles"][0];
                profile["features"]["page_views"].as_u64().expect(&body) as usize
            }
        }
    }

    pub fn metric(&self, name: &str) -> f64 {
        metric_in(&self.send("GET", "/metrics", "").unwrap().1, name).expect(name)
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

/// What a server that must not start says before it exits with status 1.
pub fn refusal(dir: &Path) -> String {
    let mut child = serve(dir).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    if BufReader::new(child.stdout.take().unwrap()).lines().next().is_some() {
        child.kill().unwrap();
    }
    let output = child.wait_with_output().unwrap();
    let message = String::from_utf8(output.stderr).unwrap();
    assert_eq!(output.status.code(), Some(1), "{message}");
    message
}
