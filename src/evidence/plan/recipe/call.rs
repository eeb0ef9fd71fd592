//! One program that CI starts, without the launchers in front of it.

use super::Variables;
use crate::change::path::{extension, file_name};
use crate::evidence::runner;

/// Each starts the words after it, and after its own options.
const LAUNCHERS: &[&str] = &["env", "time", "exec", "xvfb-run", "cross-env", "then", "else", "do", "uvx", "npx"];
/// Each does so after the word `run`.
const ENVIRONMENTS: &[&str] = &["uv", "poetry", "pipenv", "pdm", "hatch", "pipx"];
/// Options of those, of coverage and of Python itself that take the next word.
const WITH_VALUE: &str = "--with --with-requirements --group --only-group --no-group --extra --python --package --from \
    --resolution --directory --project --source --rcfile --include --omit --context --data-file --concurrency -W -X";
/// `python -m NAME` is the program of that name.
const PROGRAMS: &[&str] = &["pytest", "pip", "tox", "nox", "coverage", "uv", "poetry"];

#[derive(Debug, Clone, Default, PartialEq)]
pub struct Call {
    /// A word that could not be worked out holds a `$`.
    pub words: Vec<String>,
    pub env: Variables,
    /// From the repository's root.
    pub folder: String,
}

impl Call {
    pub fn new(words: &[String], folder: &str, env: &Variables) -> Self {
        let mut call = Self { words: words.to_vec(), env: env.clone(), folder: folder.to_owned() };
        while call.unwrap_once() {}
        call
    }

    /// The arguments, if the call starts with these words.
    pub fn after(&self, start: &[&str]) -> Option<&[String]> {
        let (own, rest) = self.words.split_at_checked(start.len())?;
        (own == start).then_some(rest)
    }

    pub fn runs_tests(&self) -> bool {
        runner::RUNNERS.iter().any(|runner| runner.is_started_by(self))
    }

    /// Those of the arguments that are among `flags`, or among `options` together with their values.
    pub fn options(&self, flags: &[&str], options: &[&str]) -> Vec<String> {
        let (mut picked, mut words) = (Vec::new(), self.words.iter().take_while(|word| *word != "--"));
        while let Some(word) = words.next() {
            let name = word.split('=').next().unwrap_or(word);
            let value = if options.contains(&word.as_str()) { words.next() } else { None };
            let is_known = [word].into_iter().chain(value).all(|it| !it.contains('$'));
            if is_known && (flags.contains(&name) || options.contains(&name)) {
                picked.extend([word].into_iter().chain(value).cloned());
            }
        }
        picked
    }

    /// Whether there was anything to take off.
    fn unwrap_once(&mut self) -> bool {
        let Some(first) = self.words.first().cloned() else { return false };
        let (program, second) = (file_name(&first), self.words.get(1).cloned().unwrap_or_default());
        if let Some((name, value)) = assignment(&first) {
            self.env.insert(name.to_owned(), value.to_owned());
            self.words.remove(0);
        } else if LAUNCHERS.contains(&program) {
            self.replace_start(1, &[]);
        } else if ENVIRONMENTS.contains(&program) && second == "run" {
            self.replace_start(2, &[]);
        } else if program == "coverage" && second == "run" {
            self.replace_start(2, &["python"]);
        } else if extension(program) == "py" && program != "django-admin.py" {
            self.words.insert(0, "python".to_owned());
        } else if program.starts_with("django-admin") {
            self.words.splice(..1, ["python", "-m", "django"].map(str::to_owned));
        } else if program == "cargo" && second == "+stable" {
            self.words.remove(1);
        } else if program.trim_end_matches(|it: char| it.is_ascii_digit() || it == '.') == "python" {
            self.replace_start(1, &["python"]);
            let module = self.after(&["python", "-m"]).and_then(<[_]>::first);
            let is_program = module.is_some_and(|module| PROGRAMS.contains(&module.as_str()));
            self.words.drain(..if is_program { 2 } else { 0 });
            return is_program;
        } else {
            let is_installed = first.contains("bin/");
            self.words[0] = match program {
                "py.test" => "pytest".to_owned(),
                "pip3" => "pip".to_owned(),
                _ if is_installed => program.to_owned(),
                _ => first.clone(),
            };
            return false;
        }
        true
    }

    /// Puts `new` in place of the first words and of the options that follow them.
    fn replace_start(&mut self, mut length: usize, new: &[&str]) {
        while let Some(option) = self.words.get(length).filter(|word| word.starts_with('-') && *word != "-m") {
            length += 1 + usize::from(WITH_VALUE.split_whitespace().any(|it| it == option));
        }
        self.words.splice(..length.min(self.words.len()), new.iter().map(|word| (*word).to_owned()));
    }
}

pub fn assignment(word: &str) -> Option<(&str, &str)> {
    let is_name = |name: &str| !name.is_empty() && name.chars().all(|it| it.is_ascii_alphanumeric() || it == '_');
    word.split_once('=').filter(|(name, _)| is_name(name))
}
