//! Gives the whole value of one cell, or a range of cells as text for the clipboard.

use icesonde_core::Result;
use icesonde_protocol::cell::Cell;
use icesonde_protocol::grid::{CellRange, CellValue, SelectedText};
use serde::de::IgnoredAny;

use super::arranged_rows::{ArrangedRows, check_export_size, escape_formula};
use crate::cells::plain_text;

/// The viewer shows this much of a value, as a page cannot lay out much more at once.
const VIEWED_CHARACTERS: usize = 200_000;

/// Gives what `wanted` asks for of a range. A range that lies outside the grid is empty.
pub(crate) async fn selected_text(
    grid: &ArrangedRows,
    range: &CellRange,
    wanted: SelectedText,
) -> Result<CellValue> {
    let column_count = grid.sheet().columns().len();
    let columns = range.columns.iter().map(|column| usize::from(*column));
    let columns = Vec::from_iter(columns.filter(|column| *column < column_count));
    let positions = range.rows.start as usize..range.rows.end as usize;
    if wanted == SelectedText::ForClipboard {
        let text = tab_separated(grid, positions, &columns).await?;
        return Ok(CellValue {
            text: Some(text),
            ..CellValue::default()
        });
    }

    let first_row = grid.rows(positions.start..positions.start + 1).pop();
    let cell = first_row.zip(columns.first());
    let mut text = match cell.map(|(row, column)| grid.sheet().cell(row as usize, *column)) {
        None | Some(Cell::Null | Cell::Missing) => return Ok(CellValue::default()),
        Some(cell) => plain_text(cell),
    };
    let characters = text.chars().count() as u64;
    let cut = text.char_indices().nth(VIEWED_CHARACTERS);
    let cut = cut
        .map(|(offset, _)| offset)
        .filter(|_| wanted == SelectedText::ForViewer);
    text.truncate(cut.unwrap_or(text.len()));
    Ok(CellValue {
        formatted_json: (wanted == SelectedText::ForViewer)
            .then(|| format_json(&text))
            .flatten(),
        text: Some(text),
        characters,
        is_cut: cut.is_some(),
    })
}

/// Writes the cells as a spreadsheet pastes them. A value is quoted only if it would be misread
/// without, so that one cell of JSON pastes into an editor as it is.
async fn tab_separated(
    grid: &ArrangedRows,
    positions: std::ops::Range<usize>,
    columns: &[usize],
) -> Result<String> {
    let mut lines = Vec::new();
    let mut size = 0;
    grid.try_for_each_in(positions, |row| {
        let values = columns.iter().map(|column| {
            let text = escape_formula(plain_text(grid.sheet().cell(row, *column)));
            if text.contains(['\t', '\n', '\r']) || text.starts_with('"') {
                icesonde_core::quoting::quoted("\"", &text)
            } else {
                text
            }
        });
        let line = Vec::from_iter(values).join("\t");
        size += line.len() + 1;
        lines.push(line);
        check_export_size(size)
    })
    .await?;
    Ok(lines.join("\n"))
}

/// Indents a JSON object or array, or returns `None` for any other text. It changes only the white
/// space, as parsing would round large numbers and drop repeated keys.
fn format_json(text: &str) -> Option<String> {
    const MAX_INDENT: usize = 40;
    if !text.trim_start().starts_with(['{', '[']) {
        return None;
    }
    serde_json::from_str::<IgnoredAny>(text).ok()?;

    let mut formatted = String::new();
    let mut depth = 0_usize;
    let new_line = |formatted: &mut String, depth: usize| {
        formatted.push('\n');
        formatted.push_str(&"  ".repeat(depth.min(MAX_INDENT)));
    };
    let mut characters = text.chars().peekable();
    while let Some(character) = characters.next() {
        match character {
            '"' => {
                formatted.push('"');
                while let Some(inner) = characters.next() {
                    formatted.push(inner);
                    match inner {
                        '\\' => formatted.extend(characters.next()),
                        '"' => break,
                        _ => {}
                    }
                }
            }
            '{' | '[' => {
                formatted.push(character);
                while characters.next_if(char::is_ascii_whitespace).is_some() {}
                match characters.next_if(|next| matches!(next, '}' | ']')) {
                    Some(closing) => formatted.push(closing),
                    None => {
                        depth += 1;
                        new_line(&mut formatted, depth);
                    }
                }
            }
            '}' | ']' => {
                depth = depth.saturating_sub(1);
                new_line(&mut formatted, depth);
                formatted.push(character);
            }
            ',' => {
                formatted.push(',');
                new_line(&mut formatted, depth);
            }
            ':' => formatted.push_str(": "),
            _ if character.is_ascii_whitespace() => {}
            _ => formatted.push(character),
        }
    }
    Some(formatted)
}
