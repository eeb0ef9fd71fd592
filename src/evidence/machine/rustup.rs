//! The Rust toolchain that a project pins, and whether this machine has it.

use std::ffi::OsStr;
use std::os::unix::fs::symlink;
use std::path::Path;
use std::{fs, io};

use super::toolchain::Toolchain;
use crate::change::path::{ancestors, file_name, folder, join};
use crate::evidence::trees::files;
use crate::evidence::trees::layout::Layout;

/// In the set-up command's home folder.
pub const OWN_HOME: &str = ".rustup";
const PINS: [&str; 2] = ["rust-toolchain.toml", "rust-toolchain"];

/// The channel that the project in `folder` pins, if rustup would use it and does not have it.
pub fn missing_toolchain(tools: &Toolchain, layout: &Layout<'_>, folder: &str) -> Option<String> {
    let variable = |name: &str| tools.env.get(OsStr::new(name));
    let home = variable("RUSTUP_HOME").filter(|_| variable("RUSTUP_TOOLCHAIN").is_none())?;
    let manifest = join(folder, "Cargo.toml");
    let text = ancestors(&manifest).flat_map(|at| PINS.map(|name| join(at, name))).find_map(|it| layout.text(&it))?;
    let channel = match toml::from_str::<toml::Table>(&text) {
        Ok(table) => table.get("toolchain")?.get("channel")?.as_str()?.to_owned(),
        Err(_) => text.trim().to_owned(),
    };
    // A toolchain's folder has the platform after the channel. A date there makes it another channel.
    let is_it = |name: &str| match name.strip_prefix(&channel) {
        Some(rest) => rest.is_empty() || rest.strip_prefix('-').is_some_and(|it| it.starts_with(char::is_alphabetic)),
        None => false,
    };
    let installed = files::list(&Path::new(home).join("toolchains"));
    (!installed.iter().any(|toolchain| is_it(files::name(toolchain)))).then_some(channel)
}

pub fn lacks_any(tools: &Toolchain, layout: &Layout<'_>) -> bool {
    let mut pins = layout.paths().filter(|path| PINS.contains(&file_name(path)));
    pins.any(|pin| missing_toolchain(tools, layout, folder(pin)).is_some())
}

/// Gives the set-up command a home for rustup in which it can install, with links to the machine's toolchains.
pub fn furnish(tools: &Toolchain, home: &Path) -> io::Result<()> {
    let Some(theirs) = tools.env.get(OsStr::new("RUSTUP_HOME")).map(Path::new) else { return Ok(()) };
    let ours = home.join(OWN_HOME);
    fs::create_dir_all(ours.join("toolchains"))?;
    for toolchain in files::list(&theirs.join("toolchains")) {
        symlink(&toolchain, ours.join("toolchains").join(files::name(&toolchain)))?;
    }
    fs::write(ours.join("settings.toml"), fs::read(theirs.join("settings.toml")).unwrap_or_default())
}
