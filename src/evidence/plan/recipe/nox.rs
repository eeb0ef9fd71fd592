//! What a session of a noxfile installs and runs, as far as it is written in literals.

use tree_sitter::Node;

use super::Call;
use crate::evidence::sandbox::shell_line;
use crate::facts::language::parse;

pub fn script(text: &str, call: &Call) -> Option<String> {
    let asked = call.options(&[], &["-s", "-e", "--session", "--sessions"]);
    let asked = asked.last().and_then(|word| word.rsplit('=').next()?.split(['-', '(']).next());
    let tree = parse("noxfile.py", text)?;
    let source = |node: Node<'_>| text.get(node.byte_range()).unwrap_or_default();
    let is_wanted = |function: &Node<'_>| {
        let name = function.child_by_field_name("name").map_or("", source);
        asked.map_or(name.starts_with("test"), |asked| name == asked)
    };
    let session = descendants(tree.root_node(), "function_definition").into_iter().find(is_wanted)?;
    let line = |call: Node<'_>| {
        let start = match source(call.child_by_field_name("function")?).rsplit_once('.')?.1 {
            "install" => "pip install ",
            "run" | "run_install" | "run_always" => "",
            _ => return None,
        };
        let arguments = call.child_by_field_name("arguments")?;
        let mut cursor = arguments.walk();
        let words = arguments.named_children(&mut cursor).filter_map(|argument| match argument.kind() {
            "string" if source(argument).starts_with(['"', '\'']) => Some(source(argument).trim_matches(['"', '\''])),
            "keyword_argument" | "comment" => None,
            _ => Some("$VALUE"),
        });
        Some(format!("{start}{}\n", shell_line(&words.collect::<Vec<_>>())))
    };
    Some(descendants(session, "call").into_iter().filter_map(line).collect())
}

/// The outermost nodes of a kind, in order.
fn descendants<'t>(root: Node<'t>, kind: &str) -> Vec<Node<'t>> {
    let (mut found, mut pending) = (Vec::new(), vec![root]);
    while let Some(node) = pending.pop() {
        if node.kind() == kind {
            found.push(node);
        } else {
            pending.extend(node.named_children(&mut node.walk()).collect::<Vec<_>>().into_iter().rev());
        }
    }
    found
}
