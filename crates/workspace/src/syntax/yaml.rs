//! A YAML tree that knows its lines, with aliases and merge keys resolved within limits.

use std::cell::Cell;
use std::collections::BTreeMap;

use serde_json::Value;
use serde_saphyr::granit_parser::{ErrorKind, Event, Parser, ScalarStyle, ScanError};

use crate::limits::*;
use crate::{Diagnostic, ceilings};

/// How large a file may be, with its aliases expanded.
#[derive(Clone, Copy, Default)]
pub(crate) struct Bounds {
    size: Size,
    key_bytes: usize,
}

impl Bounds {
    pub const LIMITS: Self = Self {
        size: Size { nodes: YAML_NODES_MAX, bytes: YAML_EXPANDED_BYTES_MAX, levels: YAML_LEVELS_MAX },
        key_bytes: YAML_KEY_BYTES_MAX,
    };
    pub const CEILINGS: Self = Self {
        size: Size { nodes: ceilings::YAML_NODES, bytes: ceilings::YAML_EXPANDED_BYTES, levels: ceilings::YAML_LEVELS },
        key_bytes: usize::MAX,
    };
}

#[derive(Debug, Clone, Default)]
pub(crate) struct Node {
    pub line: usize,
    pub kind: Kind,
    /// Set once its shape has been reported, so that no later rule reports it as missing.
    pub rejected: Cell<bool>,
}

#[derive(Debug, Clone, Default)]
pub(crate) enum Kind {
    #[default]
    Null,
    /// Only a plain scalar can be a number or a boolean.
    Scalar {
        text: String,
        plain: bool,
    },
    List(Vec<Node>),
    Map(BTreeMap<String, Entry>),
}

#[derive(Debug, Clone)]
pub(crate) struct Entry {
    order: usize,
    pub key_line: usize,
    pub value: Node,
}

impl Node {
    pub fn entry(&self, key: &str) -> Option<&Entry> {
        if let Kind::Map(entries) = &self.kind { entries.get(key) } else { None }
    }

    /// A mapping's entries, in the order written.
    pub fn entries(&self) -> Vec<(&str, &Entry)> {
        let Kind::Map(entries) = &self.kind else { return Vec::new() };
        let mut entries: Vec<_> = entries.iter().map(|(key, entry)| (key.as_str(), entry)).collect();
        entries.sort_by_key(|(_, entry)| entry.order);
        entries
    }

    /// A scalar as it was written.
    pub fn text(&self) -> Option<&str> {
        if let Kind::Scalar { text, .. } = &self.kind { Some(text) } else { None }
    }

    /// The number or boolean that it would be without its quotes, straight or curly.
    pub fn unquoted(&self) -> Option<Self> {
        let text = self.text()?.trim_matches(['“', '”', '‘', '’', ' ']).to_owned();
        let bare = Self { kind: Kind::Scalar { text, plain: true }, ..Self::default() };
        (self.to_json().is_string() && !bare.to_json().is_string()).then_some(bare)
    }

    pub fn to_json(&self) -> Value {
        match &self.kind {
            Kind::Null => Value::Null,
            Kind::Scalar { text, plain: false } => text.as_str().into(),
            Kind::Scalar { text, plain: true } => match text.as_str() {
                "true" | "True" | "TRUE" => true.into(),
                "false" | "False" | "FALSE" => false.into(),
                // JSON's grammar leaves `007` and `+34600111222` as the text that they were meant to be.
                _ => text.parse().map_or_else(|_| text.as_str().into(), Value::Number),
            },
            Kind::List(items) => items.iter().map(Node::to_json).collect(),
            Kind::Map(_) => self.entries().into_iter().map(|(key, entry)| (key, entry.value.to_json())).collect(),
        }
    }
}

/// The tree and the problems that leave it usable, or the one problem that does not.
pub(crate) fn parse(file: &str, text: &str, bounds: Bounds) -> Result<(Node, Vec<Diagnostic>), Diagnostic> {
    let mut tree = Builder { file, bounds, ..Builder::default() };
    for event in Parser::new_from_str(text) {
        let (event, span) = event.map_err(|error| syntax_error(file, text, &error))?;
        tree.take(event, span.start.line())?;
    }
    Ok((tree.root.unwrap_or_default(), tree.problems))
}

#[derive(Default)]
struct Builder<'a> {
    file: &'a str,
    bounds: Bounds,
    open: Vec<Open>,
    anchors: BTreeMap<usize, (Node, Size)>,
    used: Size,
    root: Option<Node>,
    problems: Vec<Diagnostic>,
}

#[derive(Clone, Copy, Default)]
struct Size {
    nodes: usize,
    bytes: usize,
    levels: usize,
}

/// A list or mapping whose end is still to come.
struct Open {
    node: Node,
    size: Size,
    anchor: usize,
    key: Option<Node>,
    merges: Vec<Node>,
}

impl Builder<'_> {
    fn take(&mut self, event: Event<'_>, line: usize) -> Result<(), Diagnostic> {
        if let Some(tag) = event.tag().filter(|tag| !tag.is_yaml_core_schema()) {
            let message = format!("the YAML tag `{}` is not supported", tag.original());
            self.problem(line, message, "Write the value itself, and put quotes around text that starts with `!`.");
        }
        let tagged_text = event.tag().is_some_and(|tag| tag.is_yaml_core_schema_tag("str"));
        let node = |kind| Node { line, kind, rejected: Cell::new(false) };
        match event {
            Event::Scalar { value, style, anchor_id, .. } => {
                let plain = matches!(style, ScalarStyle::Plain { .. }) && !tagged_text;
                let size = self.spend(Size { nodes: 1, bytes: value.len(), levels: 0 }, line)?;
                let null = plain && matches!(&*value, "" | "~" | "null" | "Null" | "NULL");
                let kind = if null { Kind::Null } else { Kind::Scalar { text: value.into_owned(), plain } };
                self.place(node(kind), size, anchor_id)
            }
            Event::SequenceStart { anchor_id, .. } => self.begin(node(Kind::List(Vec::new())), anchor_id),
            Event::MappingStart { anchor_id, .. } => self.begin(node(Kind::Map(BTreeMap::new())), anchor_id),
            Event::SequenceEnd { .. } | Event::MappingEnd { .. } => self.end(),
            Event::Alias { anchor_id, .. } => {
                let Some((target, size)) = self.anchors.get(&anchor_id).cloned() else {
                    return Err(Diagnostic::error(
                        self.file,
                        line,
                        "this alias is inside its own anchor",
                        "Remove it.",
                    ));
                };
                self.spend(size, line)?;
                self.place(Node { line, ..target }, size, 0)
            }
            _ => Ok(()),
        }
    }

    fn spend(&mut self, size: Size, line: usize) -> Result<Size, Diagnostic> {
        self.used.nodes += size.nodes;
        self.used.bytes += size.bytes;
        if self.open.len() + size.levels > self.bounds.size.levels {
            return Err(too_deep(self.file, line));
        }
        if self.used.nodes > self.bounds.size.nodes || self.used.bytes > self.bounds.size.bytes {
            let message = format!(
                "with its aliases expanded, the file is over the limit of {YAML_NODES_MAX} keys and values or {} KiB",
                YAML_EXPANDED_BYTES_MAX / 1024
            );
            return Err(Diagnostic::error(self.file, line, message, "Use fewer aliases, or shorten the file."));
        }
        Ok(size)
    }

    fn begin(&mut self, node: Node, anchor: usize) -> Result<(), Diagnostic> {
        let size = self.spend(Size { nodes: 1, bytes: 0, levels: 1 }, node.line)?;
        self.open.push(Open { node, size, anchor, key: None, merges: Vec::new() });
        Ok(())
    }

    fn end(&mut self) -> Result<(), Diagnostic> {
        let Some(Open { mut node, size, anchor, merges, .. }) = self.open.pop() else { return Ok(()) };
        if let Kind::Map(entries) = &mut node.kind {
            for merged in &merges {
                if !matches!(merged.kind, Kind::Map(_)) {
                    self.problem(merged.line, "`<<` can only merge mappings", "Write `<<: *name`, naming a mapping.");
                }
                for (key, entry) in merged.entries() {
                    entries.entry(key.to_owned()).or_insert_with(|| entry.clone());
                }
            }
        }
        self.place(node, size, anchor)
    }

    fn place(&mut self, node: Node, size: Size, anchor: usize) -> Result<(), Diagnostic> {
        if anchor != 0 {
            self.anchors.insert(anchor, (node.clone(), size));
        }
        let Some(parent) = self.open.last_mut() else {
            match (&self.root, &node.kind) {
                (_, Kind::Null) => {}
                (None, _) => self.root = Some(node),
                (Some(_), _) => {
                    self.problem(node.line, "a second YAML document starts here", "Remove the `---` above.")
                }
            }
            return Ok(());
        };
        parent.size.nodes += size.nodes;
        parent.size.bytes += size.bytes;
        parent.size.levels = parent.size.levels.max(size.levels + 1);
        if let Kind::List(items) = &mut parent.node.kind {
            items.push(node);
        } else if let Some(key) = parent.key.take() {
            if let Err((message, remedy)) = parent.insert(&key, node, self.used.nodes, self.bounds) {
                self.problem(key.line, message, remedy);
            }
        } else {
            parent.key = Some(node);
        }
        Ok(())
    }

    fn problem(&mut self, line: usize, message: impl Into<String>, remedy: &str) {
        self.problems.push(Diagnostic::error(self.file, line, message, remedy));
    }
}

impl Open {
    fn insert(&mut self, key: &Node, value: Node, order: usize, bounds: Bounds) -> Result<(), (String, &'static str)> {
        let (Kind::Scalar { text, plain }, Kind::Map(entries)) = (&key.kind, &mut self.node.kind) else {
            return Err(("a key must be text".into(), "Put quotes around text that starts with `{` or `[`."));
        };
        if text.len() > bounds.key_bytes {
            return Err((format!("this key is over the limit of {YAML_KEY_BYTES_MAX} bytes"), "Shorten it."));
        }
        if *plain && text == "<<" {
            match value.kind {
                Kind::List(items) => self.merges.extend(items),
                _ => self.merges.push(value),
            }
        } else if let Some(first) = entries.get(text) {
            return Err((format!("`{text}` is already set on line {}", first.key_line), "Keep one of the two."));
        } else {
            entries.insert(text.clone(), Entry { order, key_line: key.line, value });
        }
        Ok(())
    }
}

fn too_deep(file: &str, line: usize) -> Diagnostic {
    Diagnostic::error(file, line, format!("the nesting is over the limit of {YAML_LEVELS_MAX} levels"), "Flatten it.")
}

fn syntax_error(file: &str, text: &str, error: &ScanError) -> Diagnostic {
    let line = error.marker().line().clamp(1, text.lines().count().max(1));
    // The parser may blame the line before the tab, where the value that it was reading began.
    let tabbed = |written: &str| written.trim_start_matches(' ').starts_with('\t');
    if let Some((index, _)) = text.lines().enumerate().skip(line - 1).take(2).find(|(_, written)| tabbed(written)) {
        return Diagnostic::error(file, index + 1, "this line is indented with a tab", "Indent with spaces.");
    }
    let pasted =
        |written: &str| written.contains(":\u{a0}") || written.trim_start_matches([' ', '-']).starts_with('\u{a0}');
    if let Some(index) = text.lines().take(line).position(pasted) {
        let message = "this line has a no-break space (U+00A0), as text pasted from a web page often does";
        return Diagnostic::error(file, index + 1, message, "Retype the spaces in it.");
    }
    let remedy = match error.kind() {
        ErrorKind::RecursionLimitExceeded => return too_deep(file, line),
        ErrorKind::UnknownAnchor => {
            "Define the `&anchor` above its alias, or put quotes around text starting with `*`."
        }
        _ => {
            "Check the indentation, brackets and quotes here. Text with `: ` in it, or starting with `{`, needs quotes."
        }
    };
    Diagnostic::error(file, line, format!("this is not valid YAML: {}", error.info()), remedy)
}
