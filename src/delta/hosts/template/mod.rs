//! Jinja, as dbt and Airflow use it. What is known is worked out. Any other value becomes a hole, any other loop runs
//! once, and the reader chooses the other branches.

mod calls;
mod expression;
mod macros;
mod syntax;
mod value;

use std::collections::{BTreeMap, HashMap};
use std::ops::Range;

use crate::delta::dialect::Clues;
use crate::delta::document::{Limit, Reader};
use crate::delta::flow::{Table, digest};
use crate::delta::text::Text;
pub use calls::{ADAPTERS, named_relation};
use expression::Cursor;
pub use macros::{Macros, macro_names};
use syntax::Node;
pub use value::Value;

/// Past this many steps and bytes, loops run once, and macros and large values become holes.
const BUDGET: usize = 4 << 20;

/// dbt's settings for a model, each with its place in the model's file.
pub type Config = BTreeMap<String, (usize, Value)>;

#[derive(Default)]
pub struct Rendered {
    pub text: Text,
    /// Every `ref` and `source`, wherever it is written.
    pub refs: Vec<Table>,
    /// A digest of the conditions, loops and effects that could not be worked out.
    pub unknowns: u64,
    pub config: Config,
}

/// What a dbt model is rendered with.
#[derive(Clone, Copy, Default)]
pub struct Scope<'a> {
    pub this: Option<&'a Table>,
    pub macros: Option<&'a Macros>,
}

struct Renderer<'a> {
    reader: &'a mut Reader,
    clues: Clues,
    macros: Option<&'a Macros>,
    rendered: Rendered,
    /// The bodies of blocks, as statements of their own.
    blocks: Text,
    variables: HashMap<String, Value>,
    returned: Option<Value>,
    /// How many of the reader's choices lead here.
    level: usize,
    /// How many macros are under way.
    calls: usize,
    depth: usize,
    spent: usize,
}

pub fn render(text: &Text, scope: Scope<'_>, clues: Clues, reader: &mut Reader) -> Rendered {
    let template = syntax::parse(text.as_str());
    if template.is_too_deep {
        reader.exceed(Limit::Depth, text.host(0));
    }
    let refs = template.code.iter().flat_map(|code| literal_refs(Cursor::new(text, code))).collect();
    let mut renderer = Renderer {
        reader,
        clues,
        macros: scope.macros,
        rendered: Rendered { refs, ..Rendered::default() },
        blocks: Text::default(),
        variables: scope.this.map(|this| ("this".to_owned(), Value::Relation(this.clone()))).into_iter().collect(),
        returned: None,
        level: 0,
        calls: 0,
        depth: 0,
        spent: 0,
    };
    let body = renderer.captured(text, &template.nodes);
    renderer.blocks.append(&body);
    Rendered { text: renderer.blocks, ..renderer.rendered }
}

/// Also those in branches that no rendering takes.
fn literal_refs(mut code: Cursor<'_>) -> Vec<Table> {
    let mut tables = Vec::new();
    while !code.peek().is_empty() {
        let function = code.take();
        if matches!(function, "ref" | "source") && code.eat("(") {
            let mut names = Vec::new();
            while code.peek().starts_with(['\'', '"']) {
                names.push(code.take().trim_matches(['\'', '"']).to_owned());
                code.eat(",");
            }
            tables.extend(named_relation(function, names).filter(|_| code.eat(")")));
        }
    }
    tables
}

impl Renderer<'_> {
    fn can_afford(&mut self, cost: usize) -> bool {
        self.spent = self.spent.saturating_add(cost);
        self.spent <= BUDGET
    }

    /// Keeps values from doubling without end, and collections shallow enough to walk.
    fn bounded(&mut self, value: Value) -> Value {
        const ALWAYS_KEPT: usize = 64;
        fn depth(value: &Value) -> usize {
            match value {
                Value::List(items) => 1 + items.iter().map(depth).max().unwrap_or(0),
                Value::Map(pairs) => 1 + pairs.iter().map(|(_, it)| depth(it)).max().unwrap_or(0),
                _ => 0,
            }
        }
        let size = value.size();
        let is_kept = (self.can_afford(size) || size < ALWAYS_KEPT) && depth(&value) < crate::delta::MAX_DEPTH;
        if is_kept { value } else { Value::unknown(&format!("{:x}:", digest(&value.spelled(), []))) }
    }

    fn sight(&mut self, string: &Text) {
        if self.calls == 0 {
            self.reader.sight_merges(string, self.clues);
        }
    }

    fn note_unknown(&mut self, value: &Value) {
        self.rendered.unknowns = self.rendered.unknowns.wrapping_add(digest(&value.spelled(), []));
    }

    fn captured(&mut self, text: &Text, nodes: &[Node]) -> Text {
        let outer = std::mem::take(&mut self.rendered.text);
        self.run(text, nodes);
        std::mem::replace(&mut self.rendered.text, outer)
    }

    fn run(&mut self, text: &Text, nodes: &[Node]) {
        self.depth += 1;
        for node in nodes {
            self.can_afford(16);
            match node {
                Node::Text(range) => {
                    self.can_afford(range.len());
                    self.rendered.text.push_part(text, range.clone());
                }
                Node::Print(code) => {
                    let mut code = Cursor::new(text, code);
                    let at = code.at();
                    let printed = self.expression(&mut code).printed(at);
                    self.rendered.text.append(&printed);
                }
                Node::If(branches) => self.choose(text, branches),
                Node::For(code, body) => self.repeat(text, Cursor::new(text, code), body),
                Node::Block(word, code, body) => self.block(text, word, Cursor::new(text, code), body),
                Node::Tag(word, code) => self.tag(word, Cursor::new(text, code)),
            }
        }
        self.depth -= 1;
    }

    fn choose(&mut self, text: &Text, branches: &[(Option<Range<usize>>, Vec<Node>)]) {
        let level = self.level;
        for (condition, body) in branches {
            let condition =
                condition.as_ref().map_or(Value::Truth(true), |it| self.expression(&mut Cursor::new(text, it)));
            let is_taken = condition.truth().unwrap_or_else(|| {
                // The branches of a macro show in the columns that it gives.
                if self.calls == 0 {
                    self.note_unknown(&condition);
                }
                self.level += 1;
                self.reader.takes_branch(self.level - 1)
            });
            if is_taken {
                self.run(text, body);
                break;
            }
        }
        self.level = level;
    }

    fn repeat(&mut self, text: &Text, mut code: Cursor<'_>, body: &[Node]) {
        let names: Vec<&str> =
            std::iter::from_fn(|| Some(code.take()).filter(|it| !matches!(*it, "in" | ""))).collect();
        let names: Vec<&str> = names.into_iter().filter(|name| !matches!(*name, "," | "(" | ")")).collect();
        let range = self.operation(&mut code, 0);
        let items = match &range {
            Value::List(items) if code.peek().is_empty() && self.can_afford(items.len()) => items.to_vec(),
            _ => Vec::new(),
        };
        if items.is_empty() {
            self.note_unknown(&range);
        }
        let (outer, count) = (self.variables.remove("loop"), items.len().max(1));
        for index in 0..count {
            for (position, name) in names.iter().enumerate() {
                let item =
                    items.get(index).and_then(|it| if names.len() == 1 { Some(it) } else { it.items().get(position) });
                self.variables.insert((*name).to_owned(), item.cloned().unwrap_or_else(|| Value::unknown(name)));
            }
            // Once the budget is spent, the turn under way is the last.
            let is_last = index + 1 == count || !self.can_afford(16);
            let number = Value::Number((index + 1).to_string().into());
            let state = [("first", Value::Truth(index == 0)), ("last", Value::Truth(is_last)), ("index", number)];
            self.variables.insert("loop".to_owned(), Value::Map(state.map(|(key, it)| (key.to_owned(), it)).into()));
            self.run(text, body);
            if is_last && index + 1 < count {
                self.note_unknown(&range);
                break;
            }
        }
        self.variables.extend(outer.map(|outer| ("loop".to_owned(), outer)));
    }

    fn block(&mut self, text: &Text, word: &str, mut code: Cursor<'_>, body: &[Node]) {
        let (at, name) = (code.at(), code.take());
        let outer = matches!(word, "macro" | "test" | "materialization").then(|| std::mem::take(&mut self.variables));
        let printed = self.captured(text, body);
        if self.calls == 0 {
            self.blocks.append(&printed);
            // The empty statement keeps a block of clauses apart from a MERGE in the block before it.
            self.blocks.append(&Text::generated("\n;;", at));
        }
        match outer {
            Some(outer) => (self.variables, self.returned) = (outer, None),
            None if word == "set" => drop(self.variables.insert(name.to_owned(), Value::text(printed))),
            None => {}
        }
    }

    fn tag(&mut self, word: &str, mut code: Cursor<'_>) {
        let at = code.at();
        match word {
            "include" => self.rendered.text.push_hole("include", at),
            "set" => {
                let target: Vec<&str> =
                    std::iter::from_fn(|| Some(code.take()).filter(|it| !matches!(*it, "=" | ""))).collect();
                // This is the usual way to call a method for its effect where `do` is not on offer.
                if target == ["_"] {
                    return self.perform(code);
                }
                let value = self.expression(&mut code);
                match target[..] {
                    [name] => drop(self.variables.insert(name.to_owned(), value)),
                    _ => {
                        self.note_unknown(&value);
                        target.iter().for_each(|name| drop(self.variables.remove(*name)));
                    }
                }
            }
            "do" => self.perform(code),
            _ => {}
        }
    }

    /// A method that is called for its effect may change the variable that it is called on.
    fn perform(&mut self, mut code: Cursor<'_>) {
        let name = code.peek();
        let Some(before) = self.variables.get(name).cloned() else { return drop(self.expression(&mut code)) };
        code.take();
        let method = if code.eat(".") { code.take() } else { "" };
        code.eat("(");
        let given = self.expression(&mut code);
        let after = match (&before, method) {
            (Value::List(items), "append") => Value::List([&items[..], &[given]].concat().into()),
            _ => Value::unknown(&format!("{}.{method}:{}", before.spelled(), given.spelled())),
        };
        let after = self.bounded(after);
        self.variables.insert(name.to_owned(), after);
    }
}
