//! The cells that the user has selected in a grid, by pointer or by keyboard.

use std::ops::RangeInclusive;

use icesonde_protocol::grid::{CellRange, GridQuery, SelectedText};
use icesonde_protocol::grid_questions::GridCells;
use leptos::prelude::*;
use wasm_bindgen::JsCast;
use web_sys::{Element, KeyboardEvent, MouseEvent};

use super::columns::ShownColumn;
use super::viewport::GridViewport;
use crate::state::{AnswerContext, TaskSlot};
use crate::widgets::cell::ROW_HEIGHT;
use crate::widgets::copy_text;
use crate::workers::ask;

/// ARIA counts rows from 1, and the header is the first.
pub const FIRST_ARIA_ROW: u32 = 2;

/// A cell, by its row and by its position among the columns that are shown.
#[derive(Clone, Copy, PartialEq)]
struct CellPosition {
    row: u32,
    column: u32,
}

/// A rectangle of cells, from where the selection began to where it has been taken.
#[derive(Clone, Copy, PartialEq)]
struct SelectedCells {
    anchor: CellPosition,
    focus: CellPosition,
}

impl SelectedCells {
    fn span(self, pick: fn(CellPosition) -> u32) -> RangeInclusive<u32> {
        let [from, to] = [self.anchor, self.focus].map(pick);
        from.min(to)..=from.max(to)
    }
}

/// A grid's selection, and what can be done with it.
#[derive(Clone, Copy)]
pub struct GridSelection {
    cells: RwSignal<Option<SelectedCells>>,
    is_dragging: StoredValue<bool>,
    /// The question for the cell that the viewer shows, with its column's title.
    pub viewed: RwSignal<Option<(GridCells, String)>>,
    /// How the last copy went.
    pub status: RwSignal<String>,
    query: Memo<Option<GridQuery>>,
    columns: Memo<Vec<ShownColumn>>,
    viewport: GridViewport,
    context: AnswerContext,
    task: TaskSlot,
}

impl GridSelection {
    /// Makes an empty selection, which is cleared whenever its positions come to mean other cells.
    pub fn new(
        query: Memo<Option<GridQuery>>,
        columns: Memo<Vec<ShownColumn>>,
        viewport: GridViewport,
        status: RwSignal<String>,
    ) -> Self {
        let cells = RwSignal::new(None);
        let column_count = Memo::new(move |_| columns.read().len());
        Effect::new(move || {
            query.with(|_| ());
            column_count.with(|_| ());
            cells.set(None);
        });
        Self {
            cells,
            is_dragging: StoredValue::new(false),
            viewed: RwSignal::new(None),
            status,
            query,
            columns,
            viewport,
            context: AnswerContext::get(),
            task: TaskSlot::new(),
        }
    }

    /// Gives the grid the keyboard's focus.
    pub fn focus_grid(self) {
        let scroller = self.viewport.scroller;
        // While a dialog is still open, nothing outside it can take the focus.
        request_animation_frame(move || {
            if let Some(scroller) = scroller.try_get_untracked().flatten() {
                scroller.focus().unwrap_or_default();
            }
        });
    }

    /// Whether any cell is selected. It tracks the selection.
    pub fn exists(self) -> bool {
        self.cells.read().is_some()
    }

    /// Returns the row that the selection has been taken to.
    pub fn row(self) -> Option<u32> {
        Some(self.cells.get_untracked()?.focus.row)
    }

    fn select(self, focus: CellPosition, is_extending: bool) {
        let earlier = self.cells.get_untracked();
        let anchor = earlier
            .filter(|_| is_extending)
            .map_or(focus, |cells| cells.anchor);
        if earlier != Some(SelectedCells { anchor, focus }) {
            self.cells.set(Some(SelectedCells { anchor, focus }));
            self.status.set(String::new());
        }
    }

    /// Starts a selection at the cell under the pointer or, with Shift, extends it to there.
    pub fn on_press(self, event: &MouseEvent) {
        let cell = cell_under(event).filter(|_| event.button() == 0);
        self.is_dragging.set_value(cell.is_some());
        if let Some(cell) = cell {
            self.select(cell, event.shift_key());
        }
    }

    /// Extends the selection while the button is held.
    pub fn on_drag(self, event: &MouseEvent) {
        if event.buttons() == 1
            && self.is_dragging.get_value()
            && let Some(cell) = cell_under(event)
        {
            self.select(cell, true);
        }
    }

    /// Opens the viewer on the cell under the pointer.
    pub fn on_double_click(self, event: &MouseEvent) {
        if cell_under(event).is_some() {
            self.view();
        }
    }

    /// Handles a key that is pressed while the grid itself has the focus.
    pub fn on_key(self, event: &KeyboardEvent) {
        let last_row = self.viewport.total_rows.get_untracked().checked_sub(1);
        let last_column = (self.columns.read_untracked().len() as u32).checked_sub(1);
        let (Some(last_row), Some(last_column)) = (last_row, last_column) else {
            return;
        };
        if event.target() != event.current_target() {
            return;
        }
        let step = |focus: CellPosition, down: i32, right: i32| {
            let row = focus.row.saturating_add_signed(down).min(last_row);
            let column = focus.column.saturating_add_signed(right).min(last_column);
            self.select(CellPosition { row, column }, event.shift_key());
            let columns = self.columns.read_untracked();
            let end_of = |count: u32| {
                columns[..count as usize]
                    .iter()
                    .map(|shown| shown.width.least)
                    .sum()
            };
            self.viewport.reveal(row as usize);
            self.viewport
                .reveal_across(end_of(column), end_of(column + 1));
        };

        let has_control = event.ctrl_key() || event.meta_key();
        match (
            event.key().as_str(),
            self.cells.get_untracked().map(|cells| cells.focus),
        ) {
            ("a", _) if has_control => {
                self.select(CellPosition { row: 0, column: 0 }, false);
                self.select(
                    CellPosition {
                        row: last_row,
                        column: last_column,
                    },
                    true,
                );
            }
            ("Enter", None) => {
                let row = untrack(|| self.viewport.first_row()).ceil() as u32;
                step(CellPosition { row, column: 0 }, 0, 0);
            }
            ("Enter", Some(_)) => self.view(),
            ("c", Some(_)) if has_control => self.copy(),
            ("Escape", Some(_)) => self.cells.set(None),
            ("ArrowUp", Some(focus)) => step(focus, -1, 0),
            ("ArrowDown", Some(focus)) => step(focus, 1, 0),
            ("ArrowLeft", Some(focus)) => step(focus, 0, -1),
            ("ArrowRight", Some(focus)) => step(focus, 0, 1),
            _ => return,
        }
        event.prevent_default();
    }

    /// Makes the question for these cells, without the columns that are drawings.
    fn question(self, cells: SelectedCells, wanted: SelectedText) -> Option<GridCells> {
        let rows = cells.span(|cell| cell.row);
        let shown = self.columns.read_untracked();
        let columns = cells
            .span(|cell| cell.column)
            .filter_map(|position| shown.get(position as usize));
        let titled = columns.filter(|shown| !shown.column.title.is_empty());
        Some(GridCells {
            query: self.query.get_untracked()?,
            range: CellRange {
                rows: *rows.start()..rows.end() + 1,
                columns: titled.map(|shown| shown.index).collect(),
            },
            wanted,
        })
    }

    /// Opens the viewer on the cell that the selection has been taken to.
    pub fn view(self) {
        let viewed = self
            .cells
            .get_untracked()
            .and_then(|SelectedCells { focus, .. }| {
                let column = self
                    .columns
                    .read_untracked()
                    .get(focus.column as usize)?
                    .column
                    .clone();
                let cell = SelectedCells {
                    anchor: focus,
                    focus,
                };
                let title = format!("{} {}", column.title, column.type_name);
                let title = format!("{}, row {}", title.trim(), focus.row + 1);
                Some((self.question(cell, SelectedText::ForViewer)?, title))
            });
        self.viewed.set(viewed);
    }

    /// Copies the selected cells, with their whole values, for a spreadsheet.
    pub fn copy(self) {
        let cells = self.cells.get_untracked();
        if let Some(question) =
            cells.and_then(|cells| self.question(cells, SelectedText::ForClipboard))
        {
            self.copy_answer(question);
        }
    }

    /// Copies the text that a question gives, and says in `status` how that went.
    pub fn copy_answer(self, question: GridCells) {
        self.task.start(async move {
            let copied = match ask(self.context.session, question).await {
                Ok(value) => copy_text(&value.text.unwrap_or_default()).await,
                Err(problem) => Err(problem),
            };
            self.status
                .set(copied.map_or_else(|problem| problem.to_string(), |()| "Copied".to_owned()));
        });
    }
}

/// Finds the cell that an event is on. A link or a button in a cell keeps its own clicks.
fn cell_under(event: &MouseEvent) -> Option<CellPosition> {
    let target: Element = event.target()?.dyn_into().ok()?;
    let cell = target.closest("a, button, [role=cell]").ok()??;
    let number = |element: &Element, name: &str| element.get_attribute(name)?.parse::<u32>().ok();
    Some(CellPosition {
        row: number(&cell.parent_element()?, "aria-rowindex")?.checked_sub(FIRST_ARIA_ROW)?,
        column: number(&cell, "aria-colindex")?.checked_sub(1)?,
    })
}

/// One box over the selected cells that are in sight, so that no cell is drawn again for it.
#[component]
pub fn SelectionBox(selection: GridSelection) -> impl IntoView {
    let viewport = selection.viewport;
    move || {
        let cells = selection.cells.get()?;
        let rows = cells.span(|cell| cell.row);
        let columns = cells.span(|cell| cell.column);
        let first = *rows
            .start()
            .max(&(viewport.first_row() as u32).saturating_sub(1));
        let last = *rows
            .end()
            .min(&((viewport.first_row() + viewport.visible_rows()) as u32 + 1));
        let height = f64::from(last.checked_sub(first)? + 1) * ROW_HEIGHT;
        Some(view! {
            <div
                class="selection"
                aria-hidden="true"
                style:top=format!("{}px", viewport.row_top(first))
                style:height=format!("{height}px")
            >
                <i style:grid-column=format!("{} / {}", columns.start() + 1, columns.end() + 2)></i>
            </div>
        })
    }
}
