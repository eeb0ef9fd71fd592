//! One pull request's runs. Nothing is probed, created or run until a check asks for a temporary tree.

use std::cell::{OnceCell, RefCell};
use std::collections::HashMap;
use std::path::PathBuf;
use std::rc::Rc;
use std::sync::Arc;
use std::time::Duration;

use super::machine::cache::{self, Cache};
use super::machine::host::{Environment, Host};
use super::machine::{builds, rustup};
use super::plan::project::{self, Project};
use super::plan::recipe::{Recipe, Versions};
use super::runner::{self, diagnosis};
use super::sandbox::{Exit, Job};
use super::trees::checkout::Checkout;
use super::trees::effects::Effects;
use super::trees::files;
use super::trees::installed::Installed;
use super::trees::layout::Layout;
use super::trees::workspace::{Purpose, Workspace};
use crate::checks::Context;
use crate::error::{Error, Explain, Result};
use crate::model::Check;
use crate::model::results::SuiteRun;
use crate::model::run::{CommandRecord, Isolation};

pub struct Session<'a> {
    pub context: &'a Context<'a>,
    base: OnceCell<Result<Layout<'a>>>,
    head: OnceCell<Result<Layout<'a>>>,
    projects: OnceCell<Vec<Project>>,
    recipe: OnceCell<Recipe>,
    cache: OnceCell<Cache>,
    head_runs: RefCell<HashMap<String, Rc<SuiteRun>>>,
    seeds: RefCell<HashMap<String, Option<PathBuf>>>,
    /// What building a project's prerequisites did, by their sources.
    pub(super) prebuilt: RefCell<HashMap<String, Effects>>,
    /// With the tree in which the set-up command ran, which the other trees borrow from.
    after_setup: OnceCell<Result<(Arc<Environment>, Workspace)>>,
    host: OnceCell<Result<(Arc<Host>, Arc<Environment>)>>,
}

impl<'a> Session<'a> {
    pub fn new(context: &'a Context<'a>) -> Self {
        Self {
            context,
            base: OnceCell::new(),
            head: OnceCell::new(),
            projects: OnceCell::new(),
            recipe: OnceCell::new(),
            cache: OnceCell::new(),
            head_runs: RefCell::default(),
            seeds: RefCell::default(),
            prebuilt: RefCell::default(),
            after_setup: OnceCell::new(),
            host: OnceCell::new(),
        }
    }

    /// The base's tip.
    pub fn base(&self) -> Result<&Layout<'a>> {
        let change = self.context.change;
        shared(self.base.get_or_init(|| Layout::of(&change.repo, change.ends.base_tree)))
    }

    /// The head merged into the base's tip, which is what lands.
    pub fn head(&self) -> Result<&Layout<'a>> {
        let change = self.context.change;
        shared(self.head.get_or_init(|| match change.merged_tree()? {
            Some(tree) => Layout::of(&change.repo, tree.id),
            None => Err(Error::new("the head conflicts with the base", "Merge or rebase, and resolve the conflict.")),
        }))
    }

    /// Every project of the head, with the base's choice of runner where the base has the project.
    pub fn projects(&self) -> Result<&[Project]> {
        let (recipe, base, head) = (self.recipe()?, self.base()?, self.head()?);
        Ok(self.projects.get_or_init(|| project::find(&self.context.policy.run, recipe, base, head)))
    }

    /// The base's, so that a pull request does not choose how it is tested.
    pub fn recipe(&self) -> Result<&Recipe> {
        let base = self.base()?;
        Ok(self.recipe.get_or_init(|| Recipe::read(base, &Versions::default()).under(&self.context.policy.run)))
    }

    /// What the `tests` check saw, if it ran this project.
    pub fn head_run(&self, project: &Project) -> Option<Rc<SuiteRun>> {
        self.head_runs.borrow().get(&project.name()).cloned()
    }

    /// What one run of every affected project's suite took.
    pub fn suite_cpu_seconds(&self) -> f64 {
        self.head_runs.borrow().values().map(|run| run.cpu_seconds).sum()
    }

    pub(super) fn remember_head_run(&self, project: &Project, run: &SuiteRun) {
        self.head_runs.borrow_mut().insert(project.name(), Rc::new(run.clone()));
    }

    pub fn cache(&self) -> &Cache {
        let chosen = self.context.request.run.cache_dir.as_deref();
        self.cache.get_or_init(|| Cache::open(chosen, self.context.change.repo.commondir()))
    }

    pub fn time_left(&self) -> Duration {
        self.host().map_or(Duration::ZERO, |host| host.time_left())
    }

    /// A temporary tree with the installed dependencies, and no build.
    pub fn workspace(&self, name: &str, layout: &Layout<'_>) -> Result<Workspace> {
        self.workspace_for(Purpose::Ordinary, name, layout)
    }

    pub(super) fn workspace_for(&self, purpose: Purpose, name: &str, layout: &Layout<'_>) -> Result<Workspace> {
        Workspace::create(self.host()?, self.environment()?, name, purpose, layout)
    }

    /// Gives a new workspace, made from `layout`, a private copy of the project's warm build folder.
    pub fn warm(&self, workspace: &Workspace, layout: &Layout<'_>, project: &Project) -> Result<()> {
        let Some(build) = runner::of(project.runner).build(self, project)? else { return Ok(()) };
        // A build that the pull request committed would be trusted in place of its sources.
        workspace.remove(&build.folder);
        let known = self.seeds.borrow().get(&build.folder).cloned();
        let seed = known.map_or_else(|| builds::seed(self, project, &build), Ok)?;
        if let Some(seed) = &seed {
            builds::plant(seed, &build, workspace, layout);
        }
        self.seeds.borrow_mut().insert(build.folder, seed);
        Ok(())
    }

    /// Whether `warm` would have to build the base from nothing, for a project that this cache has never seen.
    /// Asking counts as seeing it, so the cache is filled on second use.
    pub fn is_first_use(&self, project: &Project) -> Result<bool> {
        let Some(build) = runner::of(project.runner).build(self, project)? else { return Ok(false) };
        let is_seeded = self.seeds.borrow().contains_key(&build.folder);
        let can_borrow = build.borrowed.as_ref().is_some_and(|(folder, _)| folder.is_dir());
        Ok(!is_seeded && !can_borrow && !builds::note_use(self, project, &build)?)
    }

    /// Changes whenever the same tree could give other results: the tools, the installed packages, the policy.
    pub fn environment_key(&self, project: &Project) -> Result<String> {
        let host = self.host()?;
        let policy = &host.policy;
        let settings = format!(
            "{:?}",
            (
                &project.command,
                &project.args,
                &project.env,
                &project.build,
                &policy.services,
                policy.network,
                policy.serial
            )
        );
        let tools = format!("{:?}", (&host.tools.env, &host.tools.path, &host.mount_point, host.sandbox.is_enabled()));
        let stamp = |path: &PathBuf| format!("{path:?} {:?}", path.metadata().and_then(|it| it.modified()).ok());
        let installed = runner::of(project.runner).installed_at(self, project)?;
        let installed: Vec<String> = installed.iter().map(stamp).collect();
        Ok(cache::key(&[env!("CARGO_PKG_VERSION"), &project.name(), &settings, &tools, &installed.join("\n")]))
    }

    /// The sandbox, if anything ran, and the list of commands.
    pub fn finish(self) -> (Option<Isolation>, Vec<CommandRecord>) {
        match self.host.get() {
            Some(Ok((host, _))) => (Some(host.isolation()), host.commands()),
            _ => (None, Vec::new()),
        }
    }

    pub fn host(&self) -> Result<&Arc<Host>> {
        Ok(&self.started()?.0)
    }

    /// What the trees borrow. The first call runs the policy's set-up command.
    pub fn environment(&self) -> Result<&Arc<Environment>> {
        match &self.context.policy.run.setup {
            Some(script) => Ok(&shared(self.after_setup.get_or_init(|| self.set_up(script)))?.0),
            None => Ok(&self.started()?.1),
        }
    }

    fn started(&self) -> Result<&(Arc<Host>, Arc<Environment>)> {
        shared(self.host.get_or_init(|| {
            let (host, environment) = Host::start(self.context, self.head()?)?;
            Ok((Arc::new(host), Arc::new(environment)))
        }))
    }

    fn set_up(&self, script: &str) -> Result<(Arc<Environment>, Workspace)> {
        let ((host, bare), head) = (self.started()?, self.head()?);
        let workspace = Workspace::create(host, bare, "head", Purpose::Setup, head)?;
        if let Some(settings) = host.tools.cargo_settings() {
            // Without them cargo uses its default registry, and says so if that fails.
            let _ = files::write(&workspace.kept_home(), ".cargo/config.toml", settings.as_bytes());
        }
        if host.lacks_rust_toolchain {
            rustup::furnish(&host.tools, &workspace.kept_home())
                .explain("prepare a home for rustup", "Free some space.")?;
        }
        let finished = {
            let _history = Checkout::make(workspace.root()).explain("prepare the set-up's tree", "Free some space.")?;
            workspace.run(&Job::shell(Check::Tests, "set up", script).merge_output())?
        };
        let complaint = match finished.exit {
            Exit::Code(0) => None,
            Exit::Code(_) => Some(format!("failed: {}", diagnosis::of_output(&workspace, "", &finished.stdout))),
            Exit::Stopped(cap) => Some(cap.describe(&host.caps)),
        };
        if let Some(complaint) = complaint {
            let remedy = "Correct `run.setup` in the policy; `patchgate doctor` tries it.";
            return Err(Error::new(format!("the set-up command {complaint}"), remedy));
        }
        let is_no_link = |path: &str| !workspace.root().join(path).is_symlink();
        let installed = Installed::find(workspace.root(), head, &host.policy.reuse, &is_no_link);
        Ok((Arc::new(Environment { installed, setup_home: Some(workspace.kept_home()) }), workspace))
    }
}

fn shared<T>(result: &Result<T>) -> Result<&T> {
    result.as_ref().map_err(Error::clone)
}
