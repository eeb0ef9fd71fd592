//! The App under load, on loopback, against the stand-in.
//!
//!     . scripts/env.sh && cargo bench --bench app -- [sqlite] [postgres]
//!
//! `BENCH_BINARY` names another build of patchgate to measure.
#![allow(dead_code, reason = "it uses a part of the tests' harness")]

#[path = "../../tests/app/gate.rs"]
mod gate;
#[path = "../../tests/app/github.rs"]
mod github;
#[path = "../../tests/app/postgres.rs"]
mod postgres;
#[path = "../../tests/app/process.rs"]
mod process;
#[path = "../../tests/app/shop.rs"]
mod shop;
#[path = "../../tests/standin/mod.rs"]
mod standin;
#[path = "../../tests/support/mod.rs"]
mod support;

use std::process::Command;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::{Duration, Instant};

use gate::{Database, Gate};
use process::Process;
use standin::Pull;

const REPOSITORIES: usize = 50;
const PULLS_EACH: usize = 10;
const DELIVERIES: usize = 5000;
const PER_SECOND: u32 = 200;
const CONNECTIONS: usize = 32;

fn main() {
    let is_named = |name: &str| std::env::args().any(|argument| argument == name);
    for (name, database) in [("sqlite", Database::Sqlite), ("postgres", Database::Postgres)] {
        if is_named(name) || !(is_named("sqlite") || is_named("postgres")) {
            println!("== {name}");
            measure(database);
        }
    }
}

fn measure(database: Database) {
    let mut gate = Gate::new(database);
    gate.set("PATCHGATE_HEARTBEAT_SECONDS", 10);
    gate.set("PATCHGATE_LOG", "patchgate=info");
    gate.set("PATCHGATE_SWEEP_SECONDS", 86_400);
    gate.server = Some(Process::start(server(&gate), &gate.log));
    process::eventually("the first sweep is over", || gate.metric("sweeps_total") >= 1.0);
    let pulls: Vec<(Pull, &str)> = (0..REPOSITORIES).flat_map(|index| open_pulls(&gate, index)).collect();
    let bodies: Vec<String> = pulls.iter().map(|(pull, _)| gate::installed(pull.event("synchronize"))).collect();

    let started = Instant::now();
    let mut delays = storm(&gate, &bodies);
    delays.sort();
    let at = |percent: usize| delays[(delays.len() * percent / 100).min(delays.len() - 1)];
    println!("{} deliveries of {} bytes in {:.1?}", delays.len(), bodies[0].len(), started.elapsed());
    println!("acknowledged: median {:.1?}, 99th percentile {:.1?}, slowest {:.1?}", at(50), at(99), at(100));
    drain(&gate);
    pulls.iter().for_each(|(pull, expected)| gate.assert_ends(pull, expected));
    println!("stored: {}", gate.metric("deliveries_total{outcome=\"accepted\"}"));
    println!("all {} pull requests right after {:.1?}", pulls.len(), started.elapsed());
    let status = proc_file(&gate, "status");
    println!("server's peak memory: {}", status.lines().find_map(|it| it.strip_prefix("VmHWM:")).unwrap().trim());

    // One push and one delivery each, into warm mirrors: the cost of a verdict.
    let sample: Vec<&(Pull, &str)> = pulls.iter().step_by(5).collect();
    sample.iter().for_each(|(pull, _)| pull.push(shop::UNRELATED));
    let events: Vec<_> = sample.iter().map(|(pull, _)| pull.event("synchronize")).collect();
    let (started, cpu) = (Instant::now(), cpu_seconds(&gate));
    gate.hub.state().log.clear();
    events.into_iter().for_each(|event| gate.deliver("pull_request", event));
    drain(&gate);
    let (count, seconds) = (sample.len() as f64, started.elapsed().as_secs_f64());
    sample.iter().for_each(|(pull, expected)| gate.assert_ends(pull, expected));
    println!("static verdicts: {:.0} a minute", count * 60.0 / seconds);
    println!("processor time, with git and the judge: {:.0} ms each", (cpu_seconds(&gate) - cpu) * 1000.0 / count);
    println!("API calls for a static verdict: {}", calls(&gate, count));

    let pull = shop::create(&gate, "acme/running", &shop::held_policy(&gate)).open("agent", "fix", shop::HONEST);
    gate.after(&pull, "opened");
    pull.push(shop::CHEAT);
    gate.hub.state().log.clear();
    gate.after(&pull, "synchronize");
    println!("API calls for a verdict with a run: {}", calls(&gate, 1.0));
}

/// One process that does everything, on either database.
fn server(gate: &Gate) -> Command {
    let template = gate.command(&[]);
    let mut command = Command::new(std::env::var_os("BENCH_BINARY").unwrap_or(template.get_program().into()));
    command.arg("serve").envs(template.get_envs().filter_map(|(name, value)| Some((name, value?))));
    command
}

fn open_pulls(gate: &Gate, index: usize) -> Vec<(Pull, &'static str)> {
    let repo = shop::create(gate, &format!("acme/shop{index}"), shop::READ_ONLY);
    let open = |number: usize| {
        let (files, expected) =
            if number.is_multiple_of(2) { (shop::CHEAT, "failure") } else { (shop::HONEST, "success") };
        let note = number.to_string();
        (repo.open("agent", &format!("fix-{number}"), &[files[0], ("NOTES.md", &note)]), expected)
    };
    (0..PULLS_EACH).map(open).collect()
}

/// Each delay counts from when the delivery was due, so a slow answer cannot hide by holding back the next.
fn storm(gate: &Gate, bodies: &[String]) -> Vec<Duration> {
    let signatures: Vec<String> = bodies.iter().map(|body| gate::sign(github::WEBHOOK_SECRET, body)).collect();
    let (url, next, start) = (format!("{}/webhook", gate.server().url), AtomicUsize::new(0), Instant::now());
    let send = || {
        let (agent, mut delays) = (process::agent(), Vec::new());
        while let index @ ..DELIVERIES = next.fetch_add(1, Ordering::Relaxed) {
            let due = start + Duration::from_secs(index as u64) / PER_SECOND;
            std::thread::sleep(due.saturating_duration_since(Instant::now()));
            let request = agent.post(&url).header("x-github-event", "pull_request");
            let request = request.header("x-github-delivery", format!("storm-{index}"));
            let request = request.header("x-hub-signature-256", &signatures[index % bodies.len()]);
            let mut reply = request.send(&bodies[index % bodies.len()]).unwrap();
            assert_eq!(reply.status(), 202, "{}", reply.body_mut().read_to_string().unwrap());
            delays.push(due.elapsed());
            reply.body_mut().read_to_vec().unwrap();
        }
        delays
    };
    std::thread::scope(|scope| {
        let senders: Vec<_> = (0..CONNECTIONS).map(|_| scope.spawn(send)).collect();
        senders.into_iter().flat_map(|sender| sender.join().unwrap()).collect()
    })
}

fn drain(gate: &Gate) {
    while !gate.server().is_idle() {
        std::thread::sleep(Duration::from_millis(100));
    }
}

fn proc_file(gate: &Gate, name: &str) -> String {
    std::fs::read_to_string(format!("/proc/{}/{name}", gate.server().child.id())).unwrap()
}

/// The server's own, and that of the children that it has waited for.
fn cpu_seconds(gate: &Gate) -> f64 {
    let stat = proc_file(gate, "stat");
    let ticks: f64 = stat.split(' ').skip(13).take(4).map(|field| field.parse::<f64>().unwrap()).sum();
    ticks / rustix::param::clock_ticks_per_second() as f64
}

fn calls(gate: &Gate, verdicts: f64) -> String {
    let log = gate.hub.state().log.clone();
    let (reads, writes): (Vec<_>, Vec<_>) =
        log.iter().filter(|it| !it.contains(".git/")).partition(|it| it.starts_with("GET"));
    format!("{:.1} reads, {:.1} writes", reads.len() as f64 / verdicts, writes.len() as f64 / verdicts)
}
