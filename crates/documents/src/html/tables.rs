//! A page's tables, with their merged cells filled in.

use dom_query::NodeRef;

use super::nodes::{HEADINGS, select};
use crate::grid::{self, Layout, Row};
use crate::text::{escaped, one_line};

const SPAN_MAX: usize = 100;

/// Older sites lay a whole page out as a table. Its cells are then ordinary blocks.
pub(super) fn unwrap_layouts(root: &NodeRef) {
    for table in select(root, "table") {
        let rows = rows(&table);
        let holds_blocks =
            !select(&table, "table, pre").is_empty() || rows.len() <= 3 && !select(&table, HEADINGS).is_empty();
        let is_one_column = rows.iter().all(|row| row.element_children().len() <= 1);
        if table.is("[role=presentation]")
            || holds_blocks && !rows.iter().any(|row| row.element_children().iter().any(|it| it.has_name("th")))
            || is_one_column
        {
            let cells = Vec::from_iter(rows.iter().flat_map(NodeRef::element_children));
            cells
                .iter()
                .chain(&rows)
                .chain(&table.element_children())
                .chain([&table])
                .for_each(|part| part.rename("div"));
        }
    }
    // One within a cell of another is part of that cell's text.
    for inner in select(root, "table table") {
        let parts = select(&inner, "thead, tbody, tfoot, tr, td, th, caption");
        parts.iter().chain([&inner]).for_each(|part| part.rename("div"));
    }
}

fn rows<'a>(table: &NodeRef<'a>) -> Vec<NodeRef<'a>> {
    table.element_children().iter().flat_map(NodeRef::element_children).filter(|row| row.has_name("tr")).collect()
}

pub(super) fn markdown(table: &NodeRef, convert: impl Fn(&NodeRef) -> String) -> String {
    let rows = rows(table);
    let mut cells = vec![Vec::<Option<String>>::new(); rows.len()];
    for (at, row) in rows.iter().enumerate() {
        let mut column = 0;
        for cell in row.element_children().iter().filter(|cell| cell.is("td, th")) {
            select(cell, HEADINGS).iter().for_each(|heading| heading.rename("p"));
            select(cell, "b, strong, i, em").iter().for_each(|stressed| stressed.rename("span"));
            let span =
                |name| cell.attr(name).and_then(|it| it.trim().parse::<usize>().ok()).unwrap_or(1).clamp(1, SPAN_MAX);
            column += cells[at].iter().skip(column).take_while(|taken| taken.is_some()).count();
            let (text, end) = (convert(cell), column + span("colspan"));
            for covered in cells.iter_mut().skip(at).take(span("rowspan")) {
                covered.resize(end.max(covered.len()), None);
                covered[column..end].fill(Some(text.clone()));
            }
            column = end;
        }
    }
    let has_names =
        rows.first().is_some_and(|row| row.element_children().iter().skip(1).any(|cell| cell.has_name("th")));
    let cells =
        Vec::from_iter(cells.into_iter().map(|row| Row::from_iter(row.into_iter().map(Option::unwrap_or_default))));
    let caption = select(table, "caption").first().map(|caption| escaped(&one_line(&caption.text())) + "\n\n");
    caption.unwrap_or_default() + &grid::markdown(cells, Layout::Table { has_names })
}
