//! Tables, and the rows that flow out of a query.

use std::collections::{BTreeSet, HashMap};
use std::rc::Rc;

use sha2::{Digest, Sha256};

use super::MAX_READS;
use super::shape::{Derivation, Shape};
use super::text::{HOLE_END, HOLE_START, literal_pieces, shown};

pub fn digest(label: &str, parts: impl IntoIterator<Item = u64>) -> u64 {
    let mut hash = Sha256::new_with_prefix(label);
    for part in parts {
        hash.update(part.to_le_bytes());
    }
    hash.finalize().iter().take(8).fold(0, |sum, &byte| sum << 8 | u64::from(byte))
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Naming {
    #[default]
    Catalog,
    Path,
    DbtModel,
    DbtSource,
}

#[derive(Debug, Clone, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Table {
    /// In lower case, with each hole as `{name}`. A path is one part.
    pub parts: Vec<String>,
    pub naming: Naming,
}

impl Table {
    /// From a dotted name, such as `main.silver.orders` or ``delta.`/lake/orders` ``.
    pub fn named(name: &str) -> Self {
        let hole = name.strip_prefix(HOLE_START).and_then(|it| it.strip_suffix(HOLE_END)).unwrap_or_default();
        for (prefix, naming) in [("ref:", Naming::DbtModel), ("source:", Naming::DbtSource)] {
            if let Some(name) = hole.strip_prefix(prefix) {
                return Self { parts: name.split('.').map(str::to_lowercase).collect(), naming };
            }
        }
        let (mut parts, mut part, mut is_quoted, mut in_hole) = (Vec::new(), String::new(), false, false);
        for character in shown(name.trim()).replace("${", "{").chars() {
            match character {
                '`' => is_quoted = !is_quoted,
                '.' if !is_quoted && !in_hole => parts.push(std::mem::take(&mut part)),
                '{' | '}' => {
                    in_hole = character == '{';
                    part.push(character);
                }
                // A constant's case is what marks it as one.
                _ if in_hole => part.push(character),
                _ => part.extend(character.to_lowercase()),
            }
        }
        match parts.as_slice() {
            [format] if part.contains('/') || format == "delta" && name.contains('`') => Self::at_path(&part),
            // A pipeline's name for its own schema.
            [schema] if schema == "live" => Self { parts: vec![part], naming: Naming::Catalog },
            _ => Self { parts: parts.into_iter().chain([part]).collect(), naming: Naming::Catalog },
        }
    }

    /// The folder of a partition belongs to its table.
    pub fn at_path(path: &str) -> Self {
        let lower = |piece: &str| match piece.split_once('{') {
            Some((text, hole)) => format!("{}{{{hole}", text.to_lowercase()),
            None => piece.to_lowercase(),
        };
        let path: String = shown(path).replace("${", "{").split_inclusive('}').map(lower).collect();
        let mut root: Vec<&str> = path.trim_start_matches("dbfs:").trim_end_matches('/').split('/').collect();
        while root.pop_if(|folder| folder.contains('=')).is_some() {}
        Self { parts: vec![root.join("/")], naming: Naming::Path }
    }

    pub fn last(&self) -> &str {
        self.parts.last().map_or("", String::as_str)
    }

    /// The table's own name, or the last folder of its path.
    pub fn leaf(&self) -> &str {
        self.last().rsplit('/').next().unwrap_or_default()
    }

    /// Whether the name means the same in every file. A variable does not, and a constant is taken to.
    pub fn is_known(&self) -> bool {
        let leaf = self.leaf();
        let variable = leaf.strip_prefix('{').and_then(|it| it.strip_suffix('}')).filter(|it| !it.contains('{'));
        !leaf.is_empty() && variable.is_none_or(is_constant)
    }

    /// The constants in the name that its own file does not define.
    pub fn constants(&self) -> impl Iterator<Item = &str> {
        self.holes().filter(|name| is_constant(name))
    }

    /// The names of the values in it that are only known at run time.
    pub fn holes(&self) -> impl Iterator<Item = &str> {
        let holes = self.parts.iter().flat_map(|part| part.split('{').skip(1));
        holes.filter_map(|hole| Some(hole.split_once('}')?.0))
    }

    /// Without the holes that are only a part of a catalog's or a schema's name.
    pub fn without_affixes(&self) -> Self {
        let mut plain = self.clone();
        for part in plain.parts.iter_mut().rev().skip(1) {
            let literal: String = literal_pieces(part).collect();
            if !literal.is_empty() {
                *part = literal;
            }
        }
        plain
    }

    pub fn with_constants(&self, values: &HashMap<String, String>) -> Self {
        let known: Vec<(&str, &String)> = self.constants().filter_map(|name| Some((name, values.get(name)?))).collect();
        if known.is_empty() {
            return self.clone();
        }
        let name =
            known.iter().fold(self.to_string(), |text, (name, value)| text.replace(&format!("{{{name}}}"), value));
        match self.naming {
            Naming::Path => Self::at_path(&name),
            _ => Self::named(&name),
        }
    }
}

/// Whether a path ends in a folder such as `day=2026-01-01`.
pub fn is_partition(path: &str) -> bool {
    path.trim_end_matches(['/', '`']).rsplit_once('/').is_some_and(|(_, last)| last.contains('='))
}

pub fn is_constant(name: &str) -> bool {
    name.contains(char::is_uppercase) && !name.contains(char::is_lowercase)
}

impl std::fmt::Display for Table {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.write_str(&self.parts.join("."))
    }
}

/// What is known of the rows that a query or a DataFrame yields.
#[derive(Debug, Clone, Default)]
pub struct Flow {
    pub reads: BTreeSet<Table>,
    /// Changes when the rows may.
    pub meaning: u64,
    /// It holds only some of its tables' rows.
    pub is_filtered: bool,
    pub is_distinct: bool,
    pub is_ranked: bool,
    pub keeps_first: bool,
    pub ranks_descending: bool,
    /// A filter depends on the time of the run.
    pub is_recent_only: bool,
    /// It is, or follows from, the answer to whether a table exists.
    pub asks_existence: bool,
    /// Absent where the columns could not be followed.
    pub shape: Option<Rc<Shape>>,
}

impl Flow {
    pub fn of_table(table: Table) -> Self {
        // A catalog or schema that becomes a parameter leaves the rows as they were.
        let meaning = digest(if table.is_known() { table.leaf() } else { "" }, [schema_digest(&table)]);
        let shape = Some(Rc::new(Shape::of_table(table.clone(), meaning)));
        Self { meaning, reads: [table].into(), shape, ..Self::default() }
    }

    pub fn shape(&self) -> Rc<Shape> {
        self.shape.clone().unwrap_or_else(|| Rc::new(Shape::opaque(self.meaning, &self.reads)))
    }

    pub fn with_shape(self, shape: Option<Shape>) -> Self {
        Self { shape: shape.filter(|shape| !shape.is_too_wide()).map(Rc::new), ..self }
    }

    /// Makes the rows depend on one thing more, such as a setting.
    pub fn restrict(&mut self, by: u64) {
        self.meaning = digest("", [self.meaning, by]);
        if let Some(shape) = self.shape.as_mut().filter(|_| by != 0) {
            Rc::make_mut(shape).restrict("", Derivation::constant(by));
        }
    }

    pub fn is_deduplicated(&self) -> bool {
        self.is_distinct || (self.is_ranked && self.keeps_first)
    }

    /// Takes in everything but the meaning and the shape.
    pub fn absorb(&mut self, other: &Self) {
        let room = MAX_READS.saturating_sub(self.reads.len());
        let new: Vec<Table> = other.reads.difference(&self.reads).take(room).cloned().collect();
        self.reads.extend(new);
        self.is_filtered |= other.is_filtered;
        self.is_distinct |= other.is_distinct;
        self.is_ranked |= other.is_ranked;
        self.keeps_first |= other.keeps_first;
        self.ranks_descending |= other.ranks_descending;
        self.is_recent_only |= other.is_recent_only;
        self.asks_existence |= other.asks_existence;
    }
}

fn schema_digest(table: &Table) -> u64 {
    let schema = table.parts.iter().rev().nth(1).filter(|schema| !schema.contains('{'));
    digest(schema.map_or("", String::as_str), [])
}

/// What names mean at one point in a file.
#[derive(Debug, Default)]
pub struct Session {
    /// Temporary views, and the common table expressions in scope.
    pub views: HashMap<String, Flow>,
    /// From `USE`.
    pub schema: Option<String>,
    pub overwrites_dynamically: bool,
}

impl Session {
    pub fn qualify(&self, mut table: Table) -> Table {
        if let (Some(schema), Naming::Catalog, 1, true) =
            (&self.schema, table.naming, table.parts.len(), table.is_known())
        {
            table.parts.insert(0, schema.clone());
        }
        table
    }

    pub fn read(&self, table: Table) -> Flow {
        let is_local = table.parts.len() == 1 || table.parts.first().is_some_and(|it| it == "global_temp");
        let view = self.views.get(table.last()).filter(|_| is_local && table.naming == Naming::Catalog);
        view.cloned().unwrap_or_else(|| Flow::of_table(self.qualify(table)))
    }
}
