//! Adding a hook to a repository's settings, and leaving the rest of them as they are.

use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use serde::Serialize;
use serde_json::{Value, json};

use super::HookKind;
use crate::change::Repo;
use crate::error::{Error, Explain, Result};

const PRE_PUSH: &str = "#!/bin/sh\nexec patchgate hook pre-push \"$@\"\n";
/// Both hooks need the list of refs, and stdin can be read only once.
const CHAINED_PRE_PUSH: &str = "\
#!/bin/sh
refs=$(cat)
printf '%s\\n' \"$refs\" | sed '/^$/d' | \"$0.before-patchgate\" \"$@\" || exit
printf '%s\\n' \"$refs\" | patchgate hook pre-push \"$@\"
";
const PRE_COMMIT: &str = "\
- repo: local
  hooks:
    - id: patchgate
      name: patchgate
      entry: patchgate hook pre-commit
      language: system
      pass_filenames: false
      always_run: true
";

/// Gives a line that says what was done. A hook that is already there is left alone.
pub fn install(repo: &Repo, kind: HookKind) -> Result<String> {
    let root = repo.workdir().ok_or_else(|| Error::new("a bare repository takes no hooks", "Use a checkout."))?;
    let file = match kind {
        HookKind::Claude => root.join(".claude/settings.json"),
        HookKind::Codex => root.join(".codex/hooks.json"),
        HookKind::Cursor => root.join(".cursor/hooks.json"),
        HookKind::PreCommit => root.join(".pre-commit-config.yaml"),
        HookKind::PrePush => hooks_folder(repo, root).join("pre-push"),
    };
    let name = file.strip_prefix(root).unwrap_or(&file).display().to_string();
    let bytes = match std::fs::read(&file) {
        Err(error) if error.kind() == ErrorKind::NotFound => Vec::new(),
        read => read.explain(format_args!("read {name}"), "Check its permissions.")?,
    };
    let (old, _, is_mangled) = encoding_rs::UTF_8.decode(&bytes);
    if old.contains("patchgate hook") {
        return Ok(format!("{name} already has the hook"));
    }
    let new = match kind {
        HookKind::PrePush => chain(&file, root, &old),
        _ if is_mangled => Err("it is not UTF-8".to_owned()),
        HookKind::PreCommit => with_repository(&old),
        _ => with_stop_hook(&old, kind),
    };
    let remedy = "It is left as it was. Correct it, or add the hook yourself as docs/agents.md shows.";
    let mut new = new.explain(format_args!("add the hook to {name}"), remedy)?;
    if old.contains("\r\n") && kind != HookKind::PrePush {
        new = new.replace("\r\n", "\n").replace('\n', "\r\n");
    }
    write(&file, &new, kind == HookKind::PrePush).explain(format_args!("write {name}"), "Check its permissions.")?;
    let next = match kind {
        HookKind::Codex => "; Codex asks you to trust it before it runs",
        HookKind::PreCommit => "; run `pre-commit install` if you have not",
        _ => "",
    };
    Ok(format!("Added the hook to {name}{next}"))
}

fn hooks_folder(repo: &Repo, root: &Path) -> PathBuf {
    let configured = repo.config().and_then(|config| config.get_path("core.hooksPath"));
    configured.map_or_else(|_| repo.commondir().join("hooks"), |folder| root.join(folder))
}

/// Moves an existing hook aside, to be called first.
fn chain(file: &Path, root: &Path, old: &str) -> Result<String, String> {
    let folder = file.parent().unwrap_or(root);
    if !folder.starts_with(root) && !folder.with_file_name("HEAD").exists() {
        return Err("`core.hooksPath` is a folder that other repositories share".to_owned());
    }
    // Hook managers rewrite their scripts, and choose what to run by the script's name.
    if ["husky", "lefthook", "pre-commit.com"].iter().any(|it| old.contains(it)) || folder.ends_with(".husky/_") {
        return Err("a hook manager owns it; have that run `patchgate hook pre-push`".to_owned());
    }
    if old.is_empty() {
        return Ok(PRE_PUSH.to_owned());
    }
    let aside = file.with_extension("before-patchgate");
    if aside.exists() {
        return Err(format!("{} is in the way", aside.display()));
    }
    let is_active = which::which(file).is_ok();
    std::fs::rename(file, aside).map_err(|error| error.to_string())?;
    Ok(if is_active { CHAINED_PRE_PUSH } else { PRE_PUSH }.to_owned())
}

fn with_stop_hook(old: &str, kind: HookKind) -> Result<String, String> {
    let mut settings =
        if old.trim().is_empty() { json!({}) } else { serde_json::from_str(old).map_err(|it| it.to_string())? };
    let grouped = |command: &str| ("Stop", json!({ "hooks": [{ "type": "command", "command": command }] }));
    let (event, hook) = match kind {
        HookKind::Cursor => ("stop", json!({ "command": "patchgate hook cursor" })),
        HookKind::Codex => grouped("patchgate hook codex"),
        _ => grouped("patchgate hook claude"),
    };
    let mut add = || {
        let settings = settings.as_object_mut()?;
        if kind == HookKind::Cursor {
            settings.entry("version").or_insert(json!(1));
        }
        let events = settings.entry("hooks").or_insert(json!({})).as_object_mut()?;
        events.entry(event).or_insert(json!([])).as_array_mut().map(|hooks| hooks.push(hook.clone()))
    };
    add().ok_or(format!("`hooks.{event}` is not a list"))?;

    let indent = old.lines().map(indent_of).find(|indent| !indent.is_empty()).unwrap_or("  ");
    let formatter = serde_json::ser::PrettyFormatter::with_indent(indent.as_bytes());
    let mut serializer = serde_json::Serializer::with_formatter(Vec::new(), formatter);
    settings.serialize(&mut serializer).map_err(|error| error.to_string())?;
    Ok(format!("{}\n", String::from_utf8_lossy(&serializer.into_inner())))
}

/// Edits the text, so that comments and layout survive, and parses the result to be sure of it.
fn with_repository(old: &str) -> Result<String, String> {
    let parse = crate::yaml::parse::<Value>;
    let mut lines: Vec<String> = old.lines().map(|line| line.replace("repos: []", "repos:")).collect();
    let start = lines.iter().position(|line| line.starts_with("repos:")).unwrap_or_else(|| {
        lines.push("repos:".to_owned());
        lines.len() - 1
    });
    let first = lines[start..].iter().find(|line| line.trim_start().starts_with('-'));
    let indent = first.map_or("  ", |line| indent_of(line)).to_owned();
    let next_key = lines.iter().skip(start + 1).position(|line| line.starts_with(char::is_alphabetic));
    let end = next_key.map_or(lines.len(), |offset| start + 1 + offset);
    lines.splice(end..end, PRE_COMMIT.lines().map(|line| format!("{indent}{line}")));
    let new = lines.join("\n") + "\n";

    let repositories = |settings: Value| settings["repos"].as_array().map_or(0, Vec::len);
    let is_added = repositories(parse(old)?) + 1 == parse(&new).map_or(0, repositories);
    is_added.then_some(new).ok_or_else(|| "`repos` is not a list with one entry to a block".to_owned())
}

fn indent_of(line: &str) -> &str {
    &line[..line.len() - line.trim_start().len()]
}

/// Replaces the file in one step. A link to it stays a link.
fn write(file: &Path, text: &str, is_script: bool) -> std::io::Result<()> {
    let file = file.canonicalize().unwrap_or_else(|_| file.to_owned());
    std::fs::create_dir_all(file.parent().unwrap_or(&file))?;
    let draft = file.with_extension("patchgate-tmp");
    std::fs::write(&draft, text)?;
    if let Ok(existing) = file.metadata() {
        std::fs::set_permissions(&draft, existing.permissions())?;
    }
    if is_script {
        #[cfg(unix)]
        std::fs::set_permissions(&draft, std::os::unix::fs::PermissionsExt::from_mode(0o755))?;
    }
    std::fs::rename(draft, file)
}
