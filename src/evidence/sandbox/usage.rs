//! Measures a command's processes, memory and disk from outside.
//!
//! Resource limits cannot do this job: root ignores the one on processes, and those on address space break
//! Node and Go. Where there is no /proc, no process is found and those two caps do not apply.

use std::collections::{HashMap, HashSet};
use std::path::Path;

use rustix::process::Pid;

/// A process and its descendants.
pub struct Family {
    root: u32,
    members: HashMap<u32, Process>,
    strangers: HashSet<u32>,
}

#[derive(Clone, Copy)]
struct Process {
    parent: u32,
    threads: u64,
    resident_pages: u64,
    /// With those of the children that it has waited for.
    ticks: u64,
}

impl Family {
    pub fn of(root: u32) -> Self {
        Self { root, members: HashMap::new(), strangers: HashSet::new() }
    }

    pub fn refresh(&mut self) {
        let entries = std::fs::read_dir("/proc").into_iter().flatten().flatten();
        let listed: HashSet<u32> = entries.filter_map(|entry| entry.file_name().to_str()?.parse().ok()).collect();
        self.strangers.retain(|id| listed.contains(id));
        let candidates = listed.difference(&self.strangers).filter_map(|&id| Some((id, read_process(id)?)));
        let (mut members, mut others): (HashMap<_, _>, HashMap<_, _>) =
            candidates.partition(|(id, _)| *id == self.root || self.members.contains_key(id));
        loop {
            let children: Vec<_> = others.extract_if(|_, process| members.contains_key(&process.parent)).collect();
            if children.is_empty() {
                break;
            }
            members.extend(children);
        }
        // One whose parent vanished during the scan may be ours, so it is looked at again.
        let has_known_parent = |it: &Process| it.parent == 0 || self.strangers.contains(&it.parent);
        let strangers: Vec<u32> = others.iter().filter(|(_, it)| has_known_parent(it)).map(|(id, _)| *id).collect();
        self.strangers.extend(strangers);
        self.members = members;
    }

    pub fn pids(&self) -> impl Iterator<Item = Pid> {
        self.members.keys().filter_map(|&id| Pid::from_raw(id.try_into().ok()?))
    }

    pub fn threads(&self) -> u64 {
        self.members.values().map(|process| process.threads).sum()
    }

    pub fn cpu_seconds(&self) -> f64 {
        self.members.values().map(|process| process.ticks).sum::<u64>() as f64
            / rustix::param::clock_ticks_per_second() as f64
    }

    /// Forked workers share pages, so an excess is confirmed with the slower, proportional measure.
    pub fn memory_exceeds(&self, bytes: u64) -> bool {
        let resident = |process: &Process| process.resident_pages * page_size();
        self.members.values().map(resident).sum::<u64>() > bytes
            && self.members.iter().map(|(id, it)| proportional_bytes(*id).unwrap_or(resident(it))).sum::<u64>() > bytes
    }
}

fn read_process(id: u32) -> Option<Process> {
    let stat = std::fs::read(format!("/proc/{id}/stat")).ok()?;
    let stat = String::from_utf8_lossy(&stat);
    // The fields follow the program's name, which can hold anything.
    let fields: Vec<&str> = stat.rsplit_once(')')?.1.split_ascii_whitespace().take(22).collect();
    let number = |index: usize| fields.get(index)?.parse::<u64>().ok();
    let ticks = (11..=14).filter_map(number).sum();
    Some(Process { ticks, parent: u32::try_from(number(1)?).ok()?, threads: number(17)?, resident_pages: number(21)? })
}

fn proportional_bytes(id: u32) -> Option<u64> {
    let rollup = std::fs::read_to_string(format!("/proc/{id}/smaps_rollup")).ok()?;
    let kilobytes = rollup.lines().find_map(|line| line.strip_prefix("Pss:"))?.split_whitespace().next()?;
    Some(kilobytes.parse::<u64>().ok()? << 10)
}

fn page_size() -> u64 {
    rustix::param::page_size() as u64
}

/// The free bytes of the file system that holds `folder`.
pub fn free_space(folder: &Path) -> u64 {
    rustix::fs::statvfs(folder).map_or(0, |stats| stats.f_bavail.saturating_mul(stats.f_frsize))
}
