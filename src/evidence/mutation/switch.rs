//! Weaves every mutant of a file into one text, each behind a numbered switch.
//!
//! The original code stays where it is, and the copies follow it. `pick(first, count)` tells whether one of the
//! mutants numbered from `first` is on, and records that a test came by.

use std::cmp::Reverse;
use std::ops::Range;
use std::rc::Rc;

use super::mutant::{GoFunction, Mutant, SourceFile, Switch};
use crate::change::path;
use crate::facts::{Language, language};

/// The mutants of several files, switched. Indices are into the list that was woven.
#[derive(Default)]
pub struct Weave {
    pub files: Vec<WovenFile>,
    /// The mutant with number `n` is at `n - 1`.
    pub numbered: Vec<usize>,
}

pub struct WovenFile {
    pub source: Rc<SourceFile>,
    pub text: String,
    /// Go cannot import at the end of a file, so its runtime is a file of its own: the path and the text.
    pub companion: Option<(String, String)>,
    /// Where each mutant's own code lies in `text`.
    pub arms: Vec<(usize, Range<usize>)>,
    /// Where the whole switch that holds each mutant lies.
    pub sites: Vec<(usize, Range<usize>)>,
}

struct Site<'a> {
    switch: &'a Switch,
    first: usize,
    members: Vec<(usize, &'a Mutant)>,
}

/// Text to insert, in pieces, some of which are a mutant's own code.
#[derive(Default)]
struct Insertion(Vec<(String, Option<usize>)>);

impl Insertion {
    fn of(text: String) -> Self {
        Self(vec![(text, None)])
    }

    fn arm(&mut self, before: String, index: usize, code: String, after: &str) {
        self.0.extend([(before, None), (code, Some(index)), (after.to_owned(), None)]);
    }
}

/// `runtime_folder` is where Python finds its runtime.
pub fn weave(mutants: &[Mutant], chosen: &[usize], runtime_folder: &str) -> Weave {
    let mut weave = Weave::default();
    let mut chosen = chosen.to_vec();
    chosen.sort_by_key(|&index| (&mutants[index].file.path, mutants[index].span.start));
    for group in chosen.chunk_by(|&a, &b| mutants[a].file.path == mutants[b].file.path) {
        let mut sites: Vec<Site<'_>> = Vec::new();
        for (index, mutant) in group.iter().map(|&index| (index, &mutants[index])) {
            match sites.iter_mut().rfind(|site| *site.switch == mutant.switch) {
                Some(site) => site.members.push((index, mutant)),
                None => sites.push(Site { switch: &mutant.switch, first: 0, members: vec![(index, mutant)] }),
            }
        }
        for site in &mut sites {
            site.first = weave.numbered.len() + 1;
            weave.numbered.extend(site.members.iter().map(|member| member.0));
        }
        let file = &mutants[group[0]].file;
        let name = match file.language {
            Language::Python => "_patchgate_pick".to_owned(),
            _ => format!("patchgate_switch_{}", weave.files.len()),
        };
        let weaver = Weaver { file, name, size: weave.numbered.len() + 1, runtime_folder };
        weave.files.push(weaver.weave(&sites));
    }
    weave
}

struct Weaver<'a> {
    file: &'a Rc<SourceFile>,
    name: String,
    size: usize,
    runtime_folder: &'a str,
}

impl Weaver<'_> {
    fn weave(&self, sites: &[Site<'_>]) -> WovenFile {
        // At one offset: ends before starts, inner ends first, outer starts first.
        let mut insertions = Vec::new();
        let mut ticking = self.javascript_loops();
        for site in sites {
            let (range, opening, closing) = self.switch(site);
            let size = (range.len(), matches!(site.switch, Switch::Statement(_) | Switch::Return(_)));
            let outermost = if range.is_empty() { (usize::MAX, true) } else { size };
            insertions.push(((range.start, 1, Reverse(outermost), size), opening, Some(site)));
            insertions.push(((range.end, 0, Reverse((0, false)), size), closing, Some(site)));
            if let Switch::Body(function, _) = site.switch {
                ticking.extend(&function.loops);
            }
        }
        ticking.sort_unstable();
        ticking.dedup();
        let plain = ticking.into_iter().map(|at| (at, self.tick())).chain([self.prelude()]);
        insertions
            .extend(plain.map(|(at, text)| ((at, -1, Reverse((0, false)), (0, false)), Insertion::of(text), None)));
        insertions.sort_by_key(|insertion| insertion.0);

        let (mut text, mut copied) = (String::new(), 0);
        let (mut arms, mut extents) = (Vec::new(), std::collections::BTreeMap::<usize, Range<usize>>::new());
        for ((offset, ..), insertion, site) in insertions {
            text.push_str(self.file.slice(copied..offset));
            copied = offset;
            let start = text.len();
            for (piece, owner) in insertion.0 {
                arms.extend(owner.map(|index| (index, text.len()..text.len() + piece.len())));
                text.push_str(&piece);
            }
            for (index, _) in site.iter().flat_map(|site| &site.members) {
                extents.entry(*index).or_insert(start..start).end = text.len();
            }
        }
        text.push_str(self.file.slice(copied..self.file.text.len()));
        let fill = |runtime: &str| runtime.replace("NAME", &self.name).replace("SIZE", &self.size.to_string());
        let mut companion = None;
        match self.file.language {
            Language::Rust => text.extend(["\n", &fill(include_str!("runtime/switch.rs.txt"))]),
            Language::JavaScript => text.extend(["\n", &fill(include_str!("runtime/switch.js.txt"))]),
            Language::Go => companion = self.go_companion(&fill(include_str!("runtime/switch.go.txt"))),
            Language::Python | Language::Java | Language::Scala => {}
        }
        WovenFile { source: Rc::clone(self.file), text, companion, arms, sites: extents.into_iter().collect() }
    }

    /// The range of the original that a switch encloses, with what goes before it and after it.
    fn switch(&self, site: &Site<'_>) -> (Range<usize>, Insertion, Insertion) {
        let Self { name, file, .. } = self;
        let (first, count) = (site.first, site.members.len());
        let modules = "super::".repeat(site.members.first().map_or(0, |member| member.1.module_depth));
        let pick = match file.language {
            Language::Rust => format!("self::{modules}{name}::pick({first}, {count})"),
            _ => format!("{name}({first}, {count})"),
        };
        let mut arms = Insertion::default();
        // The last arm has no condition, so that the choice is complete.
        let members = site.members.iter().enumerate().map(|(nth, &(index, mutant))| {
            (nth + 1, (nth + 1 < count).then(|| format!("{name}({}, 1)", first + nth)), index, mutant)
        });
        match (file.language, site.switch) {
            (Language::Rust, Switch::Expression(range)) => {
                for (nth, condition, index, mutant) in members {
                    let pattern = condition.map_or("_".to_owned(), |_| nth.to_string());
                    arms.arm(format!(", {pattern} => "), index, flat_rust(&mutant.applied_within(range.clone())), "");
                }
                arms.0.push((" })".to_owned(), None));
                (range.clone(), Insertion::of(format!("(match {pick} {{ 0 => ")), arms)
            }
            (_, &Switch::Return(at)) => {
                arms.0.push((format!("match {pick} {{ "), None));
                for (nth, _, index, mutant) in members {
                    arms.arm(format!("{nth} => "), index, format!("return {}", mutant.replacement), ", ");
                }
                arms.0.push(("_ => {} }; ".to_owned(), None));
                (at..at, arms, Insertion::default())
            }
            (_, &Switch::Guard(at)) => (at..at, Insertion::of(format!(" if {pick} == 0")), arms),
            (_, Switch::Body(function, statement)) => {
                let keyword = if function.results.is_empty() { "" } else { "return " };
                for (nth, _, index, mutant) in members {
                    let call = format!("if {name}_active == {} {{ {pick}; {keyword}", first + nth - 1);
                    let after = if keyword.is_empty() { "}(); return }; " } else { "}() }; " };
                    arms.arm(
                        format!("{call}func() {} {{", function.results),
                        index,
                        self.go_body(function, mutant),
                        after,
                    );
                }
                (function.body.start..*statement, arms, Insertion::of(format!("{pick}; ")))
            }
            (Language::Python, Switch::Statement(range)) => {
                let indent = file.line_before(range.start);
                for (_, condition, index, mutant) in members {
                    let head = condition.map_or("else".to_owned(), |condition| format!("elif {condition}"));
                    arms.arm(format!("\n{indent}{head}: "), index, mutant.applied_within(range.clone()), "");
                }
                (range.clone(), Insertion::of(format!("if not {pick}: ")), arms)
            }
            (Language::Python, Switch::Expression(range)) => {
                arms.0.push((format!(") if not {pick}"), None));
                for (_, condition, index, mutant) in members {
                    let after = condition.map_or("))".to_owned(), |condition| format!(") if {condition}"));
                    arms.arm(" else (".to_owned(), index, mutant.applied_within(range.clone()), &after);
                }
                (range.clone(), Insertion::of("((".to_owned()), arms)
            }
            (_, Switch::Statement(range)) => {
                for (_, condition, index, mutant) in members {
                    let head = condition.map(|condition| format!("if ({condition}) ")).unwrap_or_default();
                    arms.arm(format!(" }} else {head}{{ "), index, mutant.applied_within(range.clone()), "");
                }
                arms.0.push((" }".to_owned(), None));
                (range.clone(), Insertion::of(format!("if (!{pick}) {{ ")), arms)
            }
            (_, Switch::Expression(range) | Switch::LeadingExpression(range)) => {
                // A mutant's type would otherwise widen a result that other files rely on.
                let after = if self.is_typescript() { ") as never" } else { ")" };
                for (_, condition, index, mutant) in members {
                    let head = condition.map(|condition| format!("{condition} ? ")).unwrap_or_default();
                    arms.arm(format!(") : {head}(("), index, mutant.applied_within(range.clone()), after);
                }
                arms.0.push(("))".to_owned(), None));
                let leads = matches!(site.switch, Switch::LeadingExpression(_));
                let call = if leads { format!("{name}_same") } else { String::new() };
                (range.clone(), Insertion::of(format!("{call}(!{pick} ? (")), arms)
            }
            (_, Switch::None | Switch::Unviable) => (0..0, Insertion::default(), arms),
        }
    }

    fn tick(&self) -> String {
        match self.file.language {
            // A function may be sent as text to a page or a worker, which has no switches.
            Language::JavaScript => format!("typeof {0} === 'function' && {0}(0, 0); ", self.name),
            _ => format!("{}(0, 0); ", self.name),
        }
    }

    fn is_typescript(&self) -> bool {
        self.file.language == Language::JavaScript && path::extension(&self.file.path).contains('t')
    }

    /// Where the body of each loop starts. A mutant can hang a loop that holds no switch.
    fn javascript_loops(&self) -> Vec<usize> {
        let is_javascript = self.file.language == Language::JavaScript;
        let Some(tree) = is_javascript.then(|| language::parse(&self.file.path, &self.file.text)).flatten() else {
            return Vec::new();
        };
        let (mut starts, mut pending) = (Vec::new(), vec![tree.root_node()]);
        while let Some(node) = pending.pop() {
            let is_loop = matches!(node.kind(), "while_statement" | "do_statement" | "for_statement");
            let body = node.child_by_field_name("body").filter(|body| is_loop && body.kind() == "statement_block");
            starts.extend(body.map(|body| body.start_byte() + 1));
            pending.extend(node.named_children(&mut node.walk()));
        }
        starts
    }

    /// The mutated body, counting each turn of its loops so that a hang is noticed.
    fn go_body(&self, function: &GoFunction, mutant: &Mutant) -> String {
        let ticks = function.loops.iter().filter(|at| !mutant.span.contains(at)).map(|&at| (at..at, self.tick()));
        let mut edits: Vec<_> = ticks.chain([(mutant.span.clone(), mutant.replacement.clone())]).collect();
        edits.sort_by_key(|(range, _)| (range.start, range.end));
        let (mut body, mut copied) = (String::new(), function.body.start);
        for (range, text) in edits {
            body.extend([self.file.slice(copied..range.start), &text]);
            copied = range.end;
        }
        body + self.file.slice(copied..function.body.end)
    }

    fn go_companion(&self, runtime: &str) -> Option<(String, String)> {
        let tree = language::parse(&self.file.path, &self.file.text)?;
        let clause = tree.root_node().children(&mut tree.walk()).find(|node| node.kind() == "package_clause")?;
        let text = runtime.replacen("package PACKAGE", self.file.slice(clause.byte_range()), 1);
        Some((path::join(path::folder(&self.file.path), &format!("{}.go", self.name)), text))
    }

    fn prelude(&self) -> (usize, String) {
        let text = &self.file.text;
        let has_shebang = text.starts_with("#!") && !text.starts_with("#![");
        let top = if has_shebang { text.find('\n').map_or(text.len(), |end| end + 1) } else { 0 };
        match self.file.language {
            Language::Rust => (top, "#![allow(unused_parens, unreachable_code, unused_qualifications)] ".to_owned()),
            // A switch defeats the narrowing of types.
            Language::JavaScript if self.is_typescript() => (top, "// @ts-nocheck\n".to_owned()),
            Language::Python => {
                let folder = serde_json::json!(self.runtime_folder);
                let load = format!("(__import__('sys').path.append({folder}), __import__('patchgate_switch'))");
                (
                    self.python_start().unwrap_or(0),
                    format!("'patchgate_switch' in __import__('sys').modules or {load}\n"),
                )
            }
            _ => (0, String::new()),
        }
    }

    /// The first statement after the docstring and `from __future__`.
    fn python_start(&self) -> Option<usize> {
        let tree = language::parse(&self.file.path, &self.file.text)?;
        let is_header = |node: &tree_sitter::Node<'_>| match node.kind() {
            "expression_statement" => node.child(0).is_some_and(|it| it.kind() == "string"),
            kind => matches!(kind, "comment" | "future_import_statement"),
        };
        tree.root_node().named_children(&mut tree.walk()).find(|node| !is_header(node)).map(|node| node.start_byte())
    }
}

/// On one line, so that `line!()` and panics still name the original's lines.
fn flat_rust(code: &str) -> String {
    let tokens = code.contains('\n').then(|| code.parse::<proc_macro2::TokenStream>().ok()).flatten();
    tokens.map_or_else(|| code.to_owned(), |tokens| tokens.to_string())
}
