//! A stage as plain text, for a script.

use icesonde_core::quoting::Engine;
use icesonde_core::units::{bytes, count, time};
use icesonde_protocol::cell::Cell;
use icesonde_protocol::diagnosis::Block;

pub(super) fn stage_text(title: &str, blocks: &[Block]) -> String {
    Vec::from_iter(
        [title.to_owned()]
            .into_iter()
            .chain(blocks.iter().flat_map(lines)),
    )
    .join("\n")
}

fn lines(block: &Block) -> Vec<String> {
    let cell = |cell: &Cell| match cell {
        Cell::Text(text) | Cell::Code(text) => text.clone(),
        Cell::Count(value) => count(*value),
        Cell::Bytes(value) => bytes(*value),
        Cell::Time(ms) => time(*ms),
        _ => "–".to_owned(),
    };
    match block {
        Block::Text(text) | Block::Aside(text) | Block::Warning(text) => vec![text.clone()],
        Block::Code { title, text } => vec![format!("{title}: {text}")],
        Block::Problem(problem) => vec![problem.to_string()],
        Block::Stats(all) => all
            .iter()
            .map(|one| format!("{}: {} ({})", one.label, one.value, one.note))
            .collect(),
        Block::Table(table) => {
            let rows = table
                .rows
                .iter()
                .map(|row| Vec::from_iter(row.iter().map(cell)).join(" | "));
            [table.titles.join(" | ")].into_iter().chain(rows).collect()
        }
        Block::Statements(all) => {
            let each = Engine::ALL
                .into_iter()
                .flat_map(|engine| all.of(engine).sql.iter().map(move |sql| (engine, sql)));
            each.map(|(engine, sql)| format!("{}: {sql};", engine.name()))
                .collect()
        }
        _ => Vec::new(),
    }
}
