//! The projects of a repository, each with its runner.

use super::recipe::Recipe;
use crate::change::path::{is_within, join};
use crate::config::Globs;
use crate::config::run::{ProjectPolicy, RunPolicy, RunnerKind};
use crate::evidence::runner;
use crate::evidence::sandbox::Job;
use crate::evidence::trees::layout::Layout;
use crate::facts::Language;
use crate::model::Check;

/// Folders whose manifests are samples or other people's code.
const NOT_PROJECTS: &[&str] =
    &["node_modules", "vendor", "third_party", "testdata", "fixtures", "__fixtures__", "examples", "templates", "fuzz"];

#[derive(Debug, Clone)]
pub struct Project {
    /// Its folder; `""` for the repository's root.
    pub root: String,
    pub runner: RunnerKind,
    /// The words that start the runner, if not the usual ones.
    pub command: Vec<String>,
    /// The project's own arguments: its features, markers or list of files.
    pub args: Vec<String>,
    /// The variables that its test script sets.
    pub env: Vec<(String, String)>,
    /// A shell command that must succeed before its tests run.
    pub build: Option<String>,
    /// The packages outside its folder that must be built before that, in order.
    pub prerequisites: Vec<Prerequisite>,
    /// The commands of its test script that are not run.
    pub left_out: Vec<String>,
    pub reports: Globs,
    pub depends_on: Globs,
}

#[derive(Debug, Clone)]
pub struct Prerequisite {
    pub folder: String,
    pub script: String,
}

impl Project {
    pub fn new(root: &str, runner: RunnerKind) -> Self {
        Self {
            root: root.to_owned(),
            runner,
            command: Vec::new(),
            args: Vec::new(),
            env: Vec::new(),
            build: None,
            prerequisites: Vec::new(),
            left_out: Vec::new(),
            reports: Globs::default(),
            depends_on: Globs::default(),
        }
    }

    pub fn name(&self) -> String {
        let runner = self.runner.name();
        if self.root.is_empty() { runner } else { format!("{runner} in {}", self.root) }
    }

    /// `None` for a command that could be testing anything.
    pub fn language(&self) -> Option<Language> {
        runner::of(self.runner).language()
    }

    /// A path of the repository, from the project's root.
    pub fn local<'p>(&self, path: &'p str) -> &'p str {
        path.strip_prefix(&self.root).map_or(path, |rest| rest.trim_start_matches('/'))
    }

    /// A job in the project's folder, with its variables, that starts its runner: by `usual` unless it has a command.
    pub fn job(&self, check: Check, usual: &[&str]) -> Job {
        let job = Job::new(check, self.name(), self.job_words(usual));
        self.env.iter().fold(job.folder(&self.root).with_services(), |job, (name, value)| job.env(name, value))
    }

    pub fn job_words(&self, usual: &[&str]) -> Vec<String> {
        if self.command.is_empty() {
            usual.iter().map(|word| (*word).to_owned()).collect()
        } else {
            self.command.clone()
        }
    }

    /// A shell command as the user would type it at the repository's root.
    pub fn at_root(&self, command: &str) -> String {
        if self.root.is_empty() {
            command.to_owned()
        } else {
            format!("cd {} && {command}", crate::evidence::sandbox::shell_line(&[&self.root]))
        }
    }
}

impl From<&ProjectPolicy> for Project {
    fn from(policy: &ProjectPolicy) -> Self {
        let by_shell = |script: String| vec!["sh".to_owned(), "-c".to_owned(), script];
        let words = |command: &String| match shlex::split(command) {
            _ if policy.runner == RunnerKind::Junit => by_shell(command.clone()),
            Some(words) if !command.contains(['&', '|', ';', '$', '>', '*']) => words,
            _ => [by_shell(format!("{command} \"$@\"")), vec!["sh".to_owned()]].concat(),
        };
        Self {
            command: policy.command.as_ref().map(words).unwrap_or_default(),
            args: policy.args.clone(),
            build: policy.build.clone(),
            reports: policy.reports.clone(),
            depends_on: policy.depends_on.clone(),
            ..Self::new(&join("", &policy.root), policy.runner)
        }
    }
}

/// The policy's projects, or else the head's, joined by those of the base whose tests the head no longer declares.
pub fn find(policy: &RunPolicy, recipe: &Recipe, base: &Layout<'_>, head: &Layout<'_>) -> Vec<Project> {
    if !policy.project.is_empty() {
        return policy.project.iter().map(Project::from).collect();
    }
    let mut projects = detect(head, recipe);
    for old in detect(base, recipe) {
        let has_code = head.paths_in(&old.root).any(|path| Language::of(path) == old.language());
        let is_covered = projects.iter().any(|new| new.language() == old.language() && overlap(new, &old));
        if has_code && !is_covered && head.paths_in(&old.root).any(|path| base.has(path)) {
            projects.push(old);
        }
    }
    projects
}

fn overlap(a: &Project, b: &Project) -> bool {
    is_within(&a.root, &b.root) || is_within(&b.root, &a.root)
}

pub fn detect(layout: &Layout<'_>, recipe: &Recipe) -> Vec<Project> {
    let mut projects: Vec<Project> = runner::RUNNERS.iter().flat_map(|runner| runner.detect(layout, recipe)).collect();
    projects.retain(|project| !is_sample(&project.root));
    // Runners that share a script stay in its order, and the first owns the code.
    projects.sort_by(|a, b| a.root.cmp(&b.root));
    projects
}

/// Whether a folder holds other people's code, or code that is only shown or read.
pub fn is_foreign(folder: &str) -> bool {
    folder.split('/').any(|part| NOT_PROJECTS.contains(&part) || part.starts_with('.'))
}

/// Whether a manifest in this folder is a sample, not a project of the repository.
pub fn is_sample(folder: &str) -> bool {
    is_foreign(folder) || folder.split('/').any(|part| matches!(part, "tests" | "test" | "docs"))
}

/// The innermost project that holds `path` and is in its language.
pub fn owner<'p>(projects: &'p [Project], path: &str) -> Option<&'p Project> {
    let speaks = |project: &Project| match (project.language(), Language::of(path)) {
        (Some(ours), Some(its)) => ours == its,
        _ => true,
    };
    let holders = projects.iter().rev().filter(|project| is_within(path, &project.root) && speaks(project));
    holders.max_by_key(|project| (project.root.len(), project.language().is_some()))
}
