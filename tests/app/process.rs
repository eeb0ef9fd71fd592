//! The real binary as a server or a worker, and talking to it over HTTP.

use std::io::{BufRead, BufReader, Read};
use std::process::{Child, Command, Stdio};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use rustix::process::{Pid, Signal, kill_process};

/// Only a bound on how long a failing test takes.
const PATIENCE: Duration = Duration::from_secs(120);

pub type Log = Arc<Mutex<String>>;

#[track_caller]
pub fn eventually(what: &str, mut holds: impl FnMut() -> bool) {
    let started = Instant::now();
    while !holds() {
        assert!(started.elapsed() < PATIENCE, "it never came true that {what}");
        std::thread::sleep(Duration::from_millis(50));
    }
}

pub fn signal(child: &Child, signal: Signal) {
    kill_process(Pid::from_child(child), signal).unwrap();
}

/// Killed with SIGKILL when dropped.
pub struct Process {
    pub child: Child,
    pub url: String,
}

impl Process {
    /// Returns once it has printed the address that it listens on. All that it prints goes to `log`.
    pub fn start(mut command: Command, log: &Log) -> Self {
        command.args(["--listen", "127.0.0.1:0"]).stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut process = Self { child: command.spawn().unwrap(), url: String::new() };
        let (sender, address) = std::sync::mpsc::channel();
        let (stdout, stderr) = (process.child.stdout.take().unwrap(), process.child.stderr.take().unwrap());
        for stream in [Box::new(stdout) as Box<dyn Read + Send>, Box::new(stderr)] {
            let (log, sender) = (log.clone(), sender.clone());
            std::thread::spawn(move || {
                for line in BufReader::new(stream).lines().map_while(Result::ok) {
                    log.lock().unwrap().push_str(&format!("{line}\n"));
                    if let Some(url) = line.split_once("listening on ").map(|it| it.1).or(line.strip_prefix("    ")) {
                        let _ = sender.send(url.to_owned());
                    }
                }
            });
        }
        drop(sender);
        process.url = address.recv_timeout(PATIENCE).unwrap_or_else(|_| panic!("no start:\n{}", log.lock().unwrap()));
        process
    }

    pub fn get(&self, path: &str) -> (u16, String) {
        get(&format!("{}{path}", self.url))
    }

    /// Zero if it has not been counted yet.
    pub fn metric(&self, name: &str) -> f64 {
        let text = self.get("/metrics").1;
        let value =
            text.lines().find_map(|line| line.strip_prefix("patchgate_")?.strip_prefix(name)?.strip_prefix(' '));
        value.map_or(0.0, |value| value.parse().unwrap())
    }

    pub fn is_idle(&self) -> bool {
        let text = self.get("/metrics").1;
        ["read", "run"].iter().all(|queue| text.contains(&format!("patchgate_backlog{{queue=\"{queue}\"}} 0\n")))
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

pub fn agent() -> ureq::Agent {
    ureq::Agent::config_builder().http_status_as_error(false).proxy(None).build().into()
}

pub fn get(url: &str) -> (u16, String) {
    let mut reply = agent().get(url).call().unwrap();
    (reply.status().as_u16(), reply.body_mut().read_to_string().unwrap())
}
