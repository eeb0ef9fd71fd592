//! How this machine reaches its package registries, for the set-up command. An address with a password is left out.

use std::path::{Path, PathBuf};

const ADDRESSES: &[&str] = &[
    "PIP_INDEX_URL",
    "UV_DEFAULT_INDEX",
    "UV_INDEX_URL",
    "NPM_CONFIG_REGISTRY",
    "COREPACK_NPM_REGISTRY",
    "YARN_NPM_REGISTRY_SERVER",
    "GOPROXY",
    "RUSTUP_DIST_SERVER",
    "HTTP_PROXY",
    "HTTPS_PROXY",
    "NO_PROXY",
    "http_proxy",
    "https_proxy",
    "no_proxy",
];
const CERTIFICATES: &[&str] =
    &["SSL_CERT_FILE", "PIP_CERT", "REQUESTS_CA_BUNDLE", "NODE_EXTRA_CA_CERTS", "CARGO_HTTP_CAINFO"];
/// A variable, and the key and the files that can say the same. A relative path is from the home folder.
const SETTINGS: &[(&str, &str, &[&str])] = &[
    ("PIP_INDEX_URL", "index-url", &["/etc/pip.conf", ".pip/pip.conf", ".config/pip/pip.conf"]),
    ("NPM_CONFIG_REGISTRY", "registry", &[".npmrc"]),
    ("YARN_NPM_REGISTRY_SERVER", "registry", &[".npmrc"]),
];

/// Variables to set, the later overriding the earlier, and the certificate files that they name.
pub fn find() -> (Vec<(&'static str, String)>, Vec<PathBuf>) {
    let home = dirs::home_dir().unwrap_or_else(|| "/nonexistent".into());
    let from_files = SETTINGS.iter().flat_map(|(name, key, files)| {
        let texts = files.iter().filter_map(|file| std::fs::read_to_string(home.join(file)).ok());
        texts.filter_map(move |text| Some((*name, value_in(&text, key)?)))
    });
    let given = |name: &&'static str| Some((*name, std::env::var(name).ok()?));
    let addresses = from_files.chain(ADDRESSES.iter().filter_map(given)).filter(|(_, it)| !it.contains(['@', '?']));
    let certificates = CERTIFICATES.iter().filter_map(given).filter(|(_, path)| is_public(Path::new(path)));
    let certificates: Vec<(&str, String)> = certificates.collect();
    let files = certificates.iter().map(|(_, path)| path.into()).collect();
    (addresses.chain(certificates).collect(), files)
}

fn value_in(settings: &str, key: &str) -> Option<String> {
    let mut pairs = settings.lines().filter_map(|line| line.split_once('='));
    pairs.find(|(name, _)| name.trim() == key).map(|(_, value)| value.trim().to_owned())
}

fn is_public(certificate: &Path) -> bool {
    certificate.is_absolute() && std::fs::read_to_string(certificate).is_ok_and(|text| !text.contains("PRIVATE KEY"))
}
