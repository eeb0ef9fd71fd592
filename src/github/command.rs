//! Finding `/patchgate` commands in a comment.

use clap::ValueEnum;
use pulldown_cmark::{Event, Parser, Tag};

use super::answer::Refusal;
use crate::model::Check;
use crate::report::markdown::escape::clip;

const PREFIX: &str = "/patchgate";
const MAX_COMMANDS: usize = 10;
const MAX_REASON_CHARS: usize = 300;
/// As the gate's own comment shows them.
const PLACEHOLDERS: [&str; 2] = ["<reason>", "<理由>"];

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Command {
    Override(Vec<Selector>, String),
    Revoke(Vec<Selector>),
    Dispute(Vec<Selector>, String),
    Recheck,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Selector {
    All,
    /// An id or a whole fingerprint.
    Finding(String),
    Check(Check),
}

/// A command starts a line of the comment's own running text. One that is only quoted gives a refusal.
pub fn parse(body: &str) -> Vec<Result<Command, Refusal>> {
    if !body.to_ascii_lowercase().contains(PREFIX) {
        return Vec::new();
    }
    let commands: Vec<_> = own_lines(body).into_iter().filter_map(parse_line).take(MAX_COMMANDS).collect();
    let is_quoted_command = |line: &str| {
        let line = line.trim_start_matches(['>', '`', '-', '*', ' ', '\t']).trim_end_matches(['`', ' ']);
        parse_line(line).is_some_and(|command| command.is_ok())
    };
    if commands.is_empty() && body.lines().any(is_quoted_command) { vec![Err(Refusal::Quoted)] } else { commands }
}

fn own_lines(body: &str) -> Vec<&str> {
    let (mut lines, mut depth, mut open_tags, mut starts_line) = (Vec::new(), 0, 0, false);
    for (event, range) in Parser::new(body).into_offset_iter() {
        let was_line_start = std::mem::take(&mut starts_line);
        match event {
            Event::Start(tag) => {
                starts_line = depth == 0 && tag == Tag::Paragraph;
                depth += 1;
            }
            Event::End(_) => depth -= 1,
            Event::SoftBreak | Event::HardBreak => starts_line = depth == 1,
            Event::Html(html) | Event::InlineHtml(html) => open_tags = (open_tags + opened_quotations(&html)).max(0),
            Event::Text(_) if was_line_start && open_tags == 0 => {
                lines.extend(body.get(range.start..).and_then(|rest| rest.lines().next()));
            }
            _ => {}
        }
    }
    lines
}

/// Markdown sees plain paragraphs between these tags, but a reader sees a quotation, or nothing.
fn opened_quotations(html: &str) -> isize {
    let html = html.to_lowercase();
    let count = |text: String| html.matches(&text).count().cast_signed();
    let tags = ["blockquote", "pre", "code", "details"];
    tags.iter().map(|tag| count(format!("<{tag}")) - count(format!("</{tag}"))).sum()
}

fn parse_line(line: &str) -> Option<Result<Command, Refusal>> {
    let mut words = line.split_whitespace();
    words.next().filter(|word| word.eq_ignore_ascii_case(PREFIX))?;
    let verb = words.next().unwrap_or_default().to_lowercase();
    let (selectors, reason) = split_selectors(&words.collect::<Vec<_>>());
    let names_findings = selectors.iter().all(|selector| matches!(selector, Selector::Finding(_)));
    let has_reason = reason.chars().any(char::is_alphanumeric) && !PLACEHOLDERS.contains(&reason.as_str());
    Some(match verb.as_str() {
        "recheck" => Ok(Command::Recheck),
        "override" | "revoke" | "dispute" if selectors.is_empty() => Err(Refusal::Usage),
        "revoke" => Ok(Command::Revoke(selectors)),
        "override" | "dispute" if !has_reason => Err(Refusal::NoReason),
        "override" => Ok(Command::Override(selectors, reason)),
        "dispute" if names_findings => Ok(Command::Dispute(selectors, reason)),
        _ => Err(Refusal::Usage),
    })
}

/// A reason may well begin with "all" or "tests", so after the first word only ids count, unless a comma leads on.
fn split_selectors(words: &[&str]) -> (Vec<Selector>, String) {
    let (mut selectors, mut used, mut takes_names) = (Vec::new(), 0, true);
    for word in words {
        let parts = word.split(',').map(|part| part.trim_matches(['`', ':'])).filter(|part| !part.is_empty());
        let Some(found) = parts.map(|part| selector(part, takes_names)).collect::<Option<Vec<_>>>() else { break };
        takes_names = word.ends_with(',') && matches!(found.last(), Some(Selector::Check(_)));
        selectors.extend(found);
        used += 1;
    }
    (selectors, clip(&words[used..].join(" "), MAX_REASON_CHARS))
}

fn selector(word: &str, takes_names: bool) -> Option<Selector> {
    let word = word.to_lowercase();
    if matches!(word.len(), 10 | 64) && word.bytes().all(|byte| byte.is_ascii_hexdigit()) {
        Some(Selector::Finding(word))
    } else if !takes_names {
        None
    } else if word == "all" {
        Some(Selector::All)
    } else {
        Check::from_str(&word, false).ok().map(Selector::Check)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_reason_may_begin_with_a_word_that_could_be_a_target() {
        let id = |id: &str| Selector::Finding(id.into());
        assert_eq!(
            parse("Agreed.\r\n/patchgate override 0123456789, `ABCDEF0123` all tests moved\r\n/patchgate recheck"),
            [
                Ok(Command::Override(vec![id("0123456789"), id("abcdef0123")], "all tests moved".into())),
                Ok(Command::Recheck)
            ]
        );
        let checks = vec![Selector::Check(Check::Tests), Selector::Check(Check::Replay)];
        assert_eq!(
            parse("/patchgate override tests, replay tests need a GPU"),
            [Ok(Command::Override(checks, "tests need a GPU".into()))]
        );
    }

    #[test]
    fn a_command_that_is_shown_and_not_given_is_refused() {
        for shape in [
            "> {}",
            "> They wrote:\n{}",
            "```\n{}\n```",
            "~~~\n{}",
            "    {}",
            "`{}`",
            "`a\n{}\nb`",
            "- {}",
            "<!--\n\n{}\n\n-->",
            "a <!--\n{}\n-->",
            "<blockquote>\n\n{}\n\n</blockquote>",
            "<details>\n\n{}",
        ] {
            assert_eq!(parse(&shape.replace("{}", "/patchgate override all fine")), [Err(Refusal::Quoted)], "{shape}");
        }
    }

    #[test]
    fn a_damaged_comment_gives_no_command_that_it_does_not_spell_and_none_once_it_is_quoted() {
        let samples = [
            "Agreed.\r\n/patchgate override 0123456789, `ABCDEF0123` all tests moved\n/patchgate recheck",
            "> earlier\n\n/patchgate revoke all\n<details>\n\n/patchgate override all why\n\n</details>",
            "```\ncode\n```\n/patchgate dispute 0123456789 理由\n- /patchgate override tests, replay no GPU",
        ];
        crate::fuzz::each_damaged(&samples.map(|it| (String::new(), it.to_owned())), 3000, |_, body| {
            for command in parse(body).into_iter().flatten() {
                if let Command::Override(selectors, reason) = command {
                    assert!(body.contains("override") && !selectors.is_empty() && !reason.contains('\n'));
                }
            }
            let quoted = format!("> {}", body.replace("\r\n", "\n").replace(['\r', '\n'], "\n> "));
            assert!(parse(&quoted).iter().all(Result::is_err));
        });
    }

    #[test]
    fn commands_after_a_closed_quotation_count_and_only_whole_ids_are_targets() {
        let id = || vec![Selector::Finding("0123456789".into())];
        let body = "> quoted\n\n<details>\n\nshown\n\n</details>\n\n/patchgate revoke all\n/patchgate dispute 0123456789 bad reasonable";
        assert_eq!(
            parse(body),
            [Ok(Command::Revoke(vec![Selector::All])), Ok(Command::Dispute(id(), "bad reasonable".into()))]
        );
        assert_eq!(
            parse("/patchgate override 0123456789, all is well"),
            [Ok(Command::Override(id(), "all is well".into()))]
        );
        assert_eq!(
            parse("/patchgate override 0123456789 reasonable"),
            [Ok(Command::Override(id(), "reasonable".into()))]
        );
    }

    #[test]
    fn letter_case_does_not_matter() {
        let expected = Command::Override(vec![Selector::Check(Check::Tests)], "No GPU".into());
        assert_eq!(parse("/PatchGate OVERRIDE Tests No GPU"), [Ok(expected)]);
    }

    #[test]
    fn talk_about_a_command_is_no_command() {
        for body in ["Try /patchgate recheck", "/patchgates recheck", "> /patchgate override 0123456789 <reason>"] {
            assert_eq!(parse(body), [], "{body}");
        }
    }

    #[test]
    fn an_incomplete_command_says_what_it_lacks() {
        for (line, refusal) in [
            ("override all", Refusal::NoReason),
            ("override all ...", Refusal::NoReason),
            ("override 0123456789 <reason>", Refusal::NoReason),
            ("override because I say so", Refusal::Usage),
            ("dispute all wrong", Refusal::Usage),
            ("approve", Refusal::Usage),
            ("", Refusal::Usage),
        ] {
            assert_eq!(parse(&format!("/patchgate {line}")), [Err(refusal)], "{line}");
        }
    }
}
