//! Private keys and well-known kinds of token: finding them in text, and masking them.

use std::borrow::Cow;
use std::ops::Range;

use super::words::contains_any;

const MASK: &str = "[masked]";
pub const KEY_HEADER: &str = "PRIVATE KEY";
pub const GOOGLE_KEY: &str = "a Google API key";
const PLACEHOLDERS: &[&str] =
    &["example", "xxxxx", "your", "placeholder", "dummy", "redacted", "sample", "changeme", "replace", "fake"];

/// What it is, its prefixes, the least and most characters after them, and which of those are not alphanumeric.
type TokenKind = (&'static str, &'static [&'static str], usize, usize, &'static str);

const TOKENS: &[TokenKind] = &[
    ("a GitHub token", &["ghp_", "gho_", "ghu_", "ghs_", "ghr_"], 36, 255, ""),
    ("a GitHub token", &["github_pat_"], 70, 255, "_"),
    ("a GitLab token", &["glpat-"], 20, 255, "_-"),
    ("an AWS access key", &["AKIA", "ASIA"], 16, 16, ""),
    ("a Slack token", &["xoxb-", "xoxp-", "xoxa-", "xapp-"], 30, 255, "-"),
    ("a Slack webhook", &["hooks.slack.com/services/"], 40, 80, "/"),
    ("a Stripe live key", &["sk_live_", "rk_live_"], 20, 255, ""),
    ("an Anthropic key", &["sk-ant-"], 60, 255, "_-"),
    ("an OpenAI key", &["sk-proj-", "sk-svcacct-", "sk-admin-"], 40, 255, "_-"),
    ("an OpenAI key", &["sk-"], 48, 48, ""),
    ("an OpenRouter key", &["sk-or-v1-"], 64, 64, ""),
    (GOOGLE_KEY, &["AIza"], 35, 35, "_-"),
    ("a Google client secret", &["GOCSPX-"], 28, 28, "_-"),
    ("an npm token", &["npm_"], 36, 36, ""),
    ("a PyPI token", &["pypi-AgE"], 50, 1000, "_-"),
    ("a Hugging Face token", &["hf_"], 34, 34, ""),
    ("a SendGrid key", &["SG."], 66, 66, "_-."),
    ("a Databricks token", &["dapi"], 32, 32, ""),
    ("a DigitalOcean token", &["dop_v1_"], 64, 64, ""),
    ("a Shopify token", &["shpat_", "shpss_"], 32, 32, ""),
    ("a Docker Hub token", &["dckr_pat_"], 27, 64, "_-"),
];
/// Keys with no prefix, known by the name before them and by their length in Base64.
const NAMED_KEYS: &[(&str, &[&str], usize)] = &[
    ("an AWS secret key", &["secret_access_key", "SECRET_ACCESS_KEY", "ecretAccessKey", "AWS_SECRET_KEY"], 40),
    ("an Azure storage key", &["AccountKey"], 86),
];
/// The start of the key that Azure's storage emulator publishes.
const EMULATOR_KEY: &str = "Eby8vdM0";
pub const SHORTEST_TOKEN: usize = 20;

pub struct Secret {
    pub kind: &'static str,
    /// The part to hide.
    pub range: Range<usize>,
}

/// In order, and without overlaps.
pub fn secrets(text: &str) -> Vec<Secret> {
    let mut found = tokens(text);
    found.extend(named_keys(text));
    found.extend(private_keys(text));
    found.sort_by_key(|secret| secret.range.start);
    found.dedup_by(|later, earlier| later.range.start < earlier.range.end);
    found
}

fn tokens(text: &str) -> Vec<Secret> {
    let bytes = text.as_bytes();
    let mut found = Vec::new();
    let is_part = |byte: u8| byte.is_ascii_alphanumeric() || b"_-./".contains(&byte);
    let mut offset = 0;
    for run in bytes.split(|&byte| !is_part(byte)) {
        // Nearly every run is too short, which is what makes this cheap.
        for start in 0..(run.len() + 1).saturating_sub(SHORTEST_TOKEN) {
            let follows_escape = start == 1 && run[0] == b'n' && offset > 0 && bytes[offset - 1] == b'\\';
            if start == 0 || !run[start - 1].is_ascii_alphanumeric() || follows_escape {
                found.extend(token_at(text, offset + start));
            }
        }
        offset += run.len() + 1;
    }
    found
}

fn token_at(text: &str, start: usize) -> Option<Secret> {
    let rest = text.get(start..)?;
    TOKENS.iter().find_map(|&(kind, prefixes, least, most, extra)| {
        let prefix = prefixes.iter().find(|prefix| rest.starts_with(**prefix))?;
        let body = &rest[prefix.len()..];
        let is_part = |byte: &u8| byte.is_ascii_alphanumeric() || extra.as_bytes().contains(byte);
        let body = &body[..body.bytes().take(most + 1).take_while(is_part).count()];
        let is_shaped = (least..=most).contains(&body.len())
            && !(kind.contains("AWS") && body.bytes().any(|byte| byte.is_ascii_lowercase()));
        let start = start + prefix.len();
        (is_shaped && !is_placeholder(body)).then(|| Secret { kind, range: start..start + body.len() })
    })
}

fn named_keys(text: &str) -> Vec<Secret> {
    let mut found = Vec::new();
    for &(kind, names, length) in NAMED_KEYS.iter().filter(|(_, _, length)| text.len() > *length) {
        for (at, name) in names.iter().filter(|name| text.contains(**name)).flat_map(|name| text.match_indices(name)) {
            let rest = text[at + name.len()..].trim_start_matches([' ', '=', ':', '"', '\'']);
            let value =
                rest.split(|it: char| !(it.is_ascii_alphanumeric() || "+/".contains(it))).next().unwrap_or(rest);
            if value.len() == length && !is_placeholder(value) && !value.starts_with(EMULATOR_KEY) {
                let start = text.len() - rest.len();
                found.push(Secret { kind, range: start..start + length });
            }
        }
    }
    found
}

fn is_placeholder(body: &str) -> bool {
    let distinct: std::collections::BTreeSet<u8> = body.bytes().filter(u8::is_ascii_alphanumeric).collect();
    distinct.len() < 4 || contains_any(&body.to_ascii_lowercase(), PLACEHOLDERS)
}

/// A header with key material after it. Code that only names the header has none.
fn private_keys(text: &str) -> Vec<Secret> {
    let key_after = |(at, _): (usize, &str)| {
        let label = text[..at].rsplit("-----").next().filter(|label| label.starts_with("BEGIN ") && label.len() < 24);
        let after = text[at + KEY_HEADER.len()..].trim_start_matches(" BLOCK").strip_prefix("-----");
        let (_, after) = label.zip(after)?;
        let start = text.len() - after.len();
        let body = &after[..after.floor_char_boundary(16_000)];
        let body = body.split("-----").next()?;
        let is_base64 = |it: char| it.is_ascii_alphanumeric() || matches!(it, '+' | '/' | '=');
        let is_material = |run: &&str| run.len() >= 40 && run.contains(char::is_uppercase) && !is_repeated(run);
        let first = body.split(|it| !is_base64(it)).find(is_material)?;
        (body.find(first)? < 200).then(|| Secret { kind: "a private key", range: start..start + body.len() })
    };
    text.match_indices(KEY_HEADER).filter_map(key_after).collect()
}

fn is_repeated(run: &str) -> bool {
    run.bytes().skip(2).all(|byte| Some(byte) == run.bytes().last())
}

/// The text without its credentials, and with as many lines as before.
pub fn mask(text: &str) -> Cow<'_, str> {
    let found = secrets(text);
    if found.is_empty() {
        return Cow::Borrowed(text);
    }
    let (mut masked, mut copied) = (String::with_capacity(text.len()), 0);
    for Secret { range, .. } in found {
        masked.push_str(&text[copied..range.start]);
        let lines = text[range.clone()].split('\n').map(|line| if line.trim().is_empty() { line } else { MASK });
        masked.push_str(&lines.collect::<Vec<_>>().join("\n"));
        copied = range.end;
    }
    Cow::Owned(masked + &text[copied..])
}

/// One line, masked and short enough to show.
pub fn quoted(line: &str) -> String {
    super::words::shortened(mask(line).trim(), 240)
}
