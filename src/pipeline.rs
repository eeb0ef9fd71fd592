//! From a request to a report: the one path behind every front end.

use crate::change::{Change, ChangedFile, FileStatus, Side};
use crate::compare::Comparison;
use crate::config::Policy;
use crate::error::Result;
use crate::request::Request;
use crate::verdict::{Check, FileSummary, Report};
use crate::{checks, evidence};

/// Everything that has been read. Checks take it and add to a report.
pub struct Context<'a> {
    pub request: &'a Request,
    pub change: &'a Change,
    pub policy: &'a Policy,
    pub comparison: &'a Comparison<'a>,
}

impl Context<'_> {
    pub fn wants(&self, check: Check) -> bool {
        self.reason_to_skip(check).is_none()
    }

    /// The limit that the change is past.
    fn excess(&self) -> Option<String> {
        let compares_tests = [Check::Tamper, Check::Replay, Check::Mutation].into_iter().any(|it| self.wants(it));
        self.change.excess.clone().or_else(|| compares_tests.then(|| self.comparison.excess()).flatten())
    }

    fn reason_to_skip(&self, check: Check) -> Option<&'static str> {
        let Request { only, skip, no_run, .. } = self.request;
        if skip.contains(&check) || !(only.is_empty() || only.contains(&check)) {
            Some("not selected")
        } else if self.policy.skip.contains(&check) && !only.contains(&check) {
            Some("switched off by the policy")
        } else if *no_run && check.runs_code() {
            Some("running code is switched off")
        } else {
            None
        }
    }
}

pub fn check(request: &Request) -> Result<Report> {
    check_in_stages(request, &mut |_| {})
}

/// If code is going to run, `on_reading` first gets the verdict from reading alone, marked as not final.
pub fn check_in_stages(request: &Request, on_reading: &mut dyn FnMut(&Report)) -> Result<Report> {
    let (change, policy) = Change::open(&request.source)?;
    let comparison = Comparison::new(&change, &policy);
    let context = Context { request, change: &change, policy: &policy, comparison: &comparison };

    let mut report = blank_report(&context);
    if let Some(excess) = context.excess() {
        Check::ALL.into_iter().filter(|&it| context.wants(it)).for_each(|check| report.undecided(check, &excess));
        report.seal();
        return Ok(report);
    }
    read(&context, &mut report);
    if Check::ALL.into_iter().any(|check| check.runs_code() && context.wants(check)) {
        let mut early = Report { is_final: false, ..report.clone() };
        conclude(&context, &mut early);
        on_reading(&early);
    }
    if !request.no_run {
        evidence::gather(&context, &mut report);
    }
    conclude(&context, &mut report);
    Ok(report)
}

fn blank_report(context: &Context<'_>) -> Report {
    let ends = context.change.ends;
    let mut report = Report {
        base: ends.base.to_string(),
        head: ends.head.to_string(),
        head_tree: ends.new_tree.to_string(),
        files: context.change.files.iter().map(|file| summarise(context, file)).collect(),
        review: crate::verdict::review::ReviewSection::in_language(context.policy.language),
        ..Report::new()
    };
    for check in Check::ALL {
        match context.reason_to_skip(check) {
            Some(reason) => report.skipped(check, reason),
            // Until a check says otherwise, so that one that never reports cannot pass.
            None => report.undecided(check, "has not finished"),
        }
    }
    report
}

type Reader = fn(&Context<'_>, &mut Report);

fn read(context: &Context<'_>, report: &mut Report) {
    let readers: [(Check, Reader); 3] = [
        (Check::Tamper, checks::tamper::check),
        (Check::Delta, checks::delta::check),
        (Check::Policy, checks::policy::check),
    ];
    for (check, reader) in readers.into_iter().filter(|&(check, _)| context.wants(check)) {
        reader(context, report);
        if let Some(obstacle) = context.change.take_unreadable().into_iter().next() {
            report.undecided(check, obstacle);
        }
    }
}

fn conclude(context: &Context<'_>, report: &mut Report) {
    checks::policy::conclude(context, report);
    context.policy.adjust(&mut report.findings);
    report.seal();
    crate::guidance::add(context, report);
}

fn summarise(context: &Context<'_>, file: &ChangedFile) -> FileSummary {
    let status = file.status();
    FileSummary {
        path: file.path.clone(),
        role: context.comparison.role(file),
        status,
        renamed_from: file.path_on(Side::Old).filter(|_| status == FileStatus::Renamed).map(str::to_owned),
        added: file.hunks().iter().map(|hunk| hunk.new.len() as u32).sum(),
        removed: file.hunks().iter().map(|hunk| hunk.old.len() as u32).sum(),
    }
}
