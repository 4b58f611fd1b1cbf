//! The XML files inside a Word or Excel file.

use std::collections::HashMap;
use std::io::{Cursor, Read};

use roxmltree::{Document, Node};
use zip::ZipArchive;

use crate::Problem;

/// Of one file, unpacked.
const PART_BYTES_MAX: u64 = 200 * 1024 * 1024;
/// How the container starts that holds both an encrypted file and one from Office 2003.
const COMPOUND_FILE: [u8; 4] = [0xd0, 0xcf, 0x11, 0xe0];

pub(crate) struct Package<'a>(ZipArchive<Cursor<&'a [u8]>>);

impl<'a> Package<'a> {
    pub fn open(bytes: &'a [u8]) -> Result<Self, Problem> {
        if bytes.starts_with(&COMPOUND_FILE) {
            return Err(Problem::EncryptedOrOld);
        }
        ZipArchive::new(Cursor::new(bytes)).map(Self).map_err(Problem::damaged)
    }

    /// One that is missing reads as an empty element.
    pub fn text(&mut self, path: &str) -> Result<String, Problem> {
        let (Ok(part), mut bytes) = (self.0.by_name(path), Vec::new()) else { return Ok("<none/>".into()) };
        if part.take(PART_BYTES_MAX + 1).read_to_end(&mut bytes).map_err(Problem::damaged)? as u64 > PART_BYTES_MAX {
            return Err(Problem::TooLarge(format!("{} MiB when unpacked", PART_BYTES_MAX >> 20)));
        }
        crate::text::decode(&bytes, None).map_err(|_| Problem::damaged(format!("{path} is not text")))
    }

    /// The path of the document or the workbook, which must have this root element.
    pub fn main(&mut self, root: &str) -> Result<(String, String), Problem> {
        let links = self.links("")?;
        let path =
            links.into_values().find(|(kind, _)| kind == "officeDocument").map(|(_, path)| path).unwrap_or_default();
        let text = self.text(&path)?;
        let is_right = text[..text.floor_char_boundary(4096)].contains(root);
        is_right.then_some((path, text)).ok_or_else(|| Problem::damaged(format!("it holds no {root}")))
    }

    /// What a part refers to, by id: the kind, and a path or an outside address.
    pub fn links(&mut self, part: &str) -> Result<HashMap<String, (String, String)>, Problem> {
        let (folder, name) = part.split_at(part.rfind('/').map_or(0, |at| at + 1));
        let text = self.text(&format!("{folder}_rels/{name}.rels"))?;
        let link = |node: Node| {
            let (target, kind) = (attribute(node, "Target")?, attribute(node, "Type")?.rsplit('/').next()?);
            let target = match target.strip_prefix('/') {
                _ if attribute(node, "TargetMode") == Some("External") => target.into(),
                Some(path) => path.into(),
                None => format!("{folder}{target}"),
            };
            Some((attribute(node, "Id")?.into(), (kind.into(), target)))
        };
        Ok(parse(&text)?.root_element().children().filter_map(link).collect())
    }

    pub fn linked(&mut self, links: &HashMap<String, (String, String)>, kind: &str) -> Result<String, Problem> {
        self.text(links.values().find(|link| link.0 == kind).map_or("", |(_, path)| path))
    }
}

pub(crate) fn parse(text: &str) -> Result<Document<'_>, Problem> {
    Document::parse(text).map_err(Problem::damaged)
}

/// These go by names alone, since the strict and the usual form of the format have different namespaces.
pub(crate) fn attribute<'a>(node: Node<'a, '_>, name: &str) -> Option<&'a str> {
    node.attributes().find(|attribute| attribute.name() == name).map(|attribute| attribute.value())
}

pub(crate) fn children<'a, 'x>(node: Node<'a, 'x>, name: &'static str) -> impl Iterator<Item = Node<'a, 'x>> {
    node.children().filter(move |child| child.tag_name().name() == name)
}

pub(crate) fn descend<'a, 'x>(node: Node<'a, 'x>, path: &[&'static str]) -> Option<Node<'a, 'x>> {
    path.iter().try_fold(node, |node, name| children(node, name).next())
}
