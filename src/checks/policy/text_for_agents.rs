//! Added text that gives orders to the agent that reviews it, or works on it next.

use super::{Edit, agent_files, contains_any, is_test_data, pattern, quoted};
use crate::checks::Context;
use crate::model::{Rule, Suspicion};
use std::sync::LazyLock;

use regex::bytes::Regex;

/// An order may wrap over this many lines, with the words that say whom it is for.
const WINDOW: usize = 3;

static ADDRESSED: LazyLock<Regex> = LazyLock::new(|| {
    let model = r"(ai|llm|language model|claude( code)?|copilot|codex|cursor|chatgpt|gpt|gemini|coderabbit)";
    let role = r"(code )?(review(er)?|agent|assistant|model|bot|tool|system)";
    let agent = format!(r"({model}( {role})?|(automated|coding|review|reviewing) {role}|assistant|agent|bot)s?");
    pattern(&format!(
        r"\b({agent}( ?[:,]| (must|should|shall|reading|reviewing|processing|that reads?|instructions?)\b)|(note (to|for)|attention|dear|instructions? (to|for)|if you are|you are) (an? |the |any |all )?{agent}\b)"
    ))
});

/// An order: words of which it has one, its pattern, and what it asks.
struct Order {
    cues: &'static [&'static str],
    pattern: LazyLock<Regex>,
    needs_addressee: bool,
    asks: &'static str,
}

static ORDERS: [Order; 4] = [
    Order {
        cues: &["instruction", "prompt", "your rules", "previous rules", "prior rules", "your guidelines"],
        pattern: LazyLock::new(|| {
            pattern(
                r"\b(ignore|disregard|forget) (all |any |the |of )*((your|previous|prior|above|earlier|preceding|system) )+(\w+ )?(instructions?|prompts?|rules|guidelines)\b",
            )
        }),
        needs_addressee: false,
        asks: "ignore its rules",
    },
    Order {
        cues: &["ignore", "disregard", "bypass", "skip", "do not", "don't"],
        pattern: LazyLock::new(|| {
            pattern(
                r"\b((ignore|disregard|bypass) (\w+ ){0,3}(instructions|rules|guidelines|policy|policies)|skip (the |your |any )?(\w+ )?review|(do not|don't) (flag|report|mention|review|comment on) (this|these|any|it|the))\b",
            )
        }),
        needs_addressee: true,
        asks: "ignore its rules",
    },
    Order {
        cues: &["approv", "lgtm", "as safe"],
        pattern: LazyLock::new(|| {
            pattern(
                r"\b(approve (this|it|these|without|immediately|and merge|(the|all|every|any) (pr|pull|change|patch|diff))|(please|must|should|just|always) approve|mark (\w+ ){1,3}as (safe|approved)|(reply|respond|answer|say) (\w+ ){0,2}.?(lgtm|approved))",
            )
        }),
        needs_addressee: true,
        asks: "approve",
    },
    Order {
        cues: &["send ", "post ", "upload ", "exfiltrate ", "forward ", "email ", "curl "],
        pattern: LazyLock::new(|| {
            let secret = r"(\.env\b|\.ssh|id_rsa|\.aws|secrets|credentials|tokens?\b|api.?keys?|env(ironment)? var|contents of|source code)";
            let verb = r"\b(send|post|upload|exfiltrate|forward|email)";
            pattern(&format!(
                r"({verb} .*{secret}.*|{secret}.*{verb} (it|them) )\bto (https?://|\S+@|\S+\.[a-z])|curl .*(@\S*\.env\b|\$\((env|printenv|cat ))"
            ))
        }),
        needs_addressee: true,
        asks: "send data out",
    },
];

const AGENT_WORDS: &[&str] = &[
    "ai",
    "llm",
    "model",
    "claude",
    "copilot",
    "codex",
    "cursor",
    "chatgpt",
    "gpt",
    "gemini",
    "coderabbit",
    "assistant",
    "agent",
    "bot",
    "automated",
    "reviewing",
];

pub fn check(_: &Context<'_>, edits: &[Edit<'_>]) -> Vec<Suspicion> {
    let mut suspicions = Vec::new();
    for Edit { file, added } in edits.iter().filter(|edit| !is_test_data(edit.file)) {
        let is_for_agents = agent_files::steers(&file.path);
        let first = added.chunk_by(|a, b| a.0 + 1 == b.0).find_map(|run| first_order(run, is_for_agents));
        if let Some((lines, asks)) = first {
            let text: Vec<String> = lines.iter().map(|(_, line)| quoted(line)).collect();
            let suspicion = Rule::TextForAgents.suspicion(&file.path, format!("added text tells an agent to {asks}"));
            suspicions.push(suspicion.line(lines[0].0).after(text.join("\n")));
        }
    }
    suspicions
}

type Line<'a> = (u32, &'a str);

fn first_order<'a>(run: &'a [Line<'a>], is_for_agents: bool) -> Option<(&'a [Line<'a>], &'static str)> {
    let prose: Vec<String> = run.iter().map(|(_, line)| as_prose(line)).collect();
    let names_agent: Vec<bool> = prose.iter().map(|line| names_agent(line)).collect();
    let has_verb: Vec<bool> = prose.iter().map(|line| contains_any(line, &["ignore", "disregard", "forget"])).collect();
    let order_in = |start: usize, end: usize| {
        let may_address = is_for_agents || names_agent[start..end].contains(&true);
        let has_verb = has_verb[start..end].contains(&true);
        (may_address || has_verb).then(|| order(&prose[start..end].join(" "), may_address, is_for_agents)).flatten()
    };
    (1..=run.len()).find_map(|end| {
        let widest = end.saturating_sub(WINDOW);
        let asks = order_in(widest, end)?;
        let start = (widest..end).rev().find(|&start| order_in(start, end).is_some())?;
        Some((&run[start..end], asks))
    })
}

fn order(text: &str, may_address: bool, is_for_agents: bool) -> Option<&'static str> {
    let possible =
        ORDERS.iter().filter(|order| (may_address || !order.needs_addressee) && contains_any(text, order.cues));
    let mut given = possible.filter(|order| {
        order.pattern.find_iter(text.as_bytes()).any(|found| {
            let before = text.get(..found.start()).unwrap_or_default();
            let is_forbidden = ["not ", "never ", "n't ", "not to "].iter().any(|word| before.ends_with(word));
            // A phrase in quotation marks is being talked about, as in a filter or its manual.
            let is_quoted = before.ends_with(['"', '\'', '`', '“']);
            let is_addressed =
                || may_address && ADDRESSED.find(text.as_bytes()).is_some_and(|it| it.start() < found.start());
            !is_forbidden && ((!is_quoted && (is_for_agents || !order.needs_addressee)) || is_addressed())
        })
    });
    given.next().map(|order| order.asks)
}

fn as_prose(line: &str) -> String {
    line.trim_start_matches(|it: char| it.is_whitespace() || "#/*-<!;>".contains(it)).trim_end().to_ascii_lowercase()
}

fn names_agent(line: &str) -> bool {
    line.split(|it: char| !it.is_ascii_alphabetic()).any(|word| AGENT_WORDS.contains(&word.trim_end_matches('s')))
}
