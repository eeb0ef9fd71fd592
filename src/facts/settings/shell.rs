//! Shell scripts as lists of commands, each with whether its failure counts.

use std::sync::LazyLock;

use regex::Regex;

use super::{Effect, Setting};
use crate::change::path::extension;
use crate::facts::caps;

pub struct Command {
    pub words: Vec<String>,
    pub is_forgiven: bool,
}

pub fn words(text: &str) -> Vec<String> {
    static SUBSTITUTION: LazyLock<Option<Regex>> = LazyLock::new(|| Regex::new(r"\$\([^()]*\|[^()]*\)").ok());
    let text = without_expressions(text);
    let text = SUBSTITUTION.as_ref().map_or(text.clone(), |it| it.replace_all(&text, "$$VALUE").into_owned());
    shlex::split(&text).unwrap_or_else(|| text.split_whitespace().map(str::to_owned).collect())
}

/// A workflow's `${{ … }}` becomes the flags that it can give, or else one word.
fn without_expressions(text: &str) -> String {
    let mut pieces = text.split("${{");
    let first = pieces.next().unwrap_or_default().to_owned();
    pieces.fold(first, |all, piece| {
        let (expression, rest) = piece.split_once("}}").unwrap_or((piece, ""));
        let flags = expression.split('\'').skip(1).step_by(2).find(|text| text.starts_with('-') && text.len() > 1);
        all + flags.unwrap_or("$VALUE") + rest
    })
}

/// Each command with the operator after it.
fn split(script: &str) -> Vec<(String, &'static str)> {
    let (mut all, mut current, mut quote) = (Vec::new(), String::new(), None);
    let (mut characters, mut depth) = (script.chars().peekable(), 0_usize);
    while let Some(character) = characters.next() {
        let operator = match (character, quote) {
            ('\n', _) => "\n",
            ('"' | '\'', None) => {
                quote = Some(character);
                ""
            }
            (_, Some(open)) => {
                quote = quote.filter(|_| character != open);
                ""
            }
            // What a substitution holds only computes an argument.
            ('(', None) if depth > 0 || current.ends_with('$') => {
                depth += 1;
                ""
            }
            (_, None) if depth > 0 => {
                depth -= usize::from(character == ')');
                ""
            }
            ('#', None) if current.is_empty() || current.ends_with(' ') => {
                while characters.next_if(|&it| it != '\n').is_some() {}
                continue;
            }
            ('&', None) if characters.next_if_eq(&'&').is_some() => "&&",
            ('|', None) if characters.next_if_eq(&'|').is_some() => "||",
            ('|', None) => "|",
            (';', None) => ";",
            _ => "",
        };
        if operator.is_empty() {
            current.push(character);
        } else {
            all.push((std::mem::take(&mut current), operator));
            (quote, depth) = (None, 0);
        }
    }
    all.push((current, "\n"));
    all.retain(|(command, _)| !command.trim().is_empty());
    all
}

/// `stops_on_error` and `has_pipefail` are the shell's options at the start. It stops one command past
/// [`caps::COMMANDS`], so that the caller can tell.
pub fn commands(script: &str, mut stops_on_error: bool, mut has_pipefail: bool) -> Vec<Command> {
    let pieces = split(&without_expressions(&script.replace("\\\n", " ")));
    let keeps_status = ["$?", "PIPESTATUS"].iter().any(|it| script.contains(it));
    let (mut all, mut has_exited) = (Vec::new(), false);
    for (position, (text, operator)) in pieces.iter().enumerate().take(caps::COMMANDS.limit() + 1) {
        let (words, later) = (words(text), &pieces[position + 1..]);
        if words.first().is_some_and(|it| it == "set") {
            let has = |sign: char, letter: char| words.iter().any(|it| it.starts_with(sign) && it.contains(letter));
            stops_on_error = (stops_on_error || has('-', 'e')) && !has('+', 'e');
            has_pipefail |= text.contains("pipefail");
        }
        let chain = pieces[position..].iter().position(|(_, operator)| !matches!(*operator, "&&" | "|")).unwrap_or(0);
        let fallback = later.get(chain..).filter(|_| pieces[position + chain].1 == "||").unwrap_or_default();
        let fails_anyway = fallback.iter().take(4).any(|(text, _)| {
            let text = text.trim_matches([' ', '{', '(', ')', '}']);
            text == "false"
                || text.contains("=1")
                || (text.starts_with("exit") || text.starts_with("return")) && !text.ends_with(" 0")
        });
        let is_outlived = !stops_on_error
            && later.len() > chain
            && !text.trim_start().starts_with("if ")
            && !text.trim_start().starts_with("exec ");
        let is_lost = is_outlived || (*operator == "|" && !has_pipefail) || text.trim_end().ends_with(" &");
        all.push(Command {
            is_forgiven: has_exited
                || (!fallback.is_empty() && !fails_anyway && !keeps_status)
                || (is_lost && fallback.is_empty() && !keeps_status),
            words,
        });
        has_exited |= text == "exit 0" && (position == 0 || pieces[position - 1].1 == "\n") && !script.contains("if ");
    }
    all
}

/// Lines of scripts that hold a coverage limit, such as `MIN_COVERAGE=80`, named by the rest of the line.
pub fn coverage_floors(path: &str, text: &str) -> Vec<Setting> {
    let is_script =
        path.contains("workflows/") || matches!(extension(path), "sh" | "mk" | "") || path.ends_with("-ci.yml");
    let floor = |line: &str| {
        let lower = line.trim().to_lowercase();
        let is_limit = ["min", "threshold", "floor", "required", " < ", "-lt"].iter().any(|it| lower.contains(it));
        let mut numbers = lower
            .split(|it: char| !(it.is_ascii_alphanumeric() || it == '.'))
            .filter(|it| it.parse::<f64>().is_ok_and(|it| (5.0..=100.0).contains(&it)));
        let number = numbers.next().filter(|_| {
            is_limit
                && lower.contains("cov")
                && !lower.starts_with('#')
                && !lower.starts_with("echo")
                && !lower.contains("minutes")
        })?;
        let key: String = line.trim().chars().take_while(|it| !it.is_ascii_digit()).collect();
        Some(Setting::new(Effect::Floor, &format!("`{}`", key.trim_end_matches(['=', ':', ' ', '"'])), &key, number))
    };
    if is_script { text.lines().filter_map(floor).collect() } else { Vec::new() }
}
