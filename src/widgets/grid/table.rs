//! The grid itself: it asks for the rows in sight, and lays them out under its tools.

use std::ops::Range;
use std::sync::Arc;

use icesonde_core::units;
use icesonde_protocol::grid::{GridPage, GridQuery, GridSort, GridSource, TableGrid};
use icesonde_protocol::grid_questions::GridRows;
use icesonde_ui_model::widths::{ColumnWidth, column_widths, columns_in_sight};
use leptos::prelude::*;

use super::arrangement::use_arrangement;
use super::columns::{ColumnMenu, ColumnSettings, ShownColumn};
use super::export::ExportButtons;
use super::rows::{ColumnHeader, PageRows};
use super::selection::{GridSelection, SelectionBox};
use super::viewer::CellViewer;
use super::viewport::GridViewport;
use crate::preferences::zone;
use crate::state::{Answer, FollowState, Refresh, use_answer};
use crate::widgets::{EmptyState, PartialBadge, ProblemNotice, Switch};

/// Rows are asked for in steps of this many, with as many to spare on each side.
const ROW_STEP: u32 = 8;

/// One row of a grid, as it is sorted and searched now.
pub struct GridRowRef {
    /// The grid's source, order and search.
    pub query: GridQuery,
    /// The row's index under that query.
    pub row: u32,
}

/// A table of any length that can be sorted, searched and exported.
#[component]
pub fn Grid(
    /// The rows to show. While it is `None`, the last ones stay.
    #[prop(into)]
    source: Signal<Option<GridSource>>,
    /// What one row is called.
    noun: &'static str,
    #[prop(default = "There are no rows.")] when_empty: &'static str,
    /// Whether to keep the order and search for the user's return, as its links lead away.
    #[prop(optional)]
    remembers: bool,
    /// A row to keep in sight while the grid is in its natural order.
    #[prop(optional, into)]
    reveal: MaybeProp<usize>,
    /// Whether more rows are coming.
    #[prop(optional, into)]
    is_partial: MaybeProp<bool>,
    /// Whether a limit has left rows out.
    #[prop(optional, into)]
    is_limited: MaybeProp<bool>,
    /// If set, each row has a button that calls this.
    #[prop(optional_no_strip)]
    on_trace: Option<Callback<GridRowRef>>,
    /// The order, if the caller holds it.
    #[prop(optional_no_strip)]
    sort: Option<RwSignal<Option<GridSort>>>,
    /// The text to search for, if the caller holds it.
    #[prop(optional_no_strip)]
    search: Option<RwSignal<String>>,
) -> impl IntoView {
    let source = Memo::new(move |_| source.get());
    let is_result = matches!(source.get_untracked(), Some(GridSource::Result { .. }));
    let (sort, own_search) = match sort {
        Some(sort) => (sort, RwSignal::default()),
        None if is_result => Default::default(),
        None => use_arrangement(noun, remembers),
    };
    let search = search.unwrap_or(own_search);
    let query = Memo::new(move |_| {
        Some(GridQuery {
            source: source.get()?,
            sort: sort.get(),
            search: search.get(),
        })
    });
    let is_natural_order = move || sort.get().is_none() && search.read().trim().is_empty();

    let viewport = GridViewport::new();
    let answer = use_rows_in_sight(query, viewport);
    let page = Memo::new(move |_| answer.ok().map(|page| in_display_zone(&page)));
    let columns = Memo::new(move |_| {
        page.get()
            .map(|page| page.columns.clone())
            .unwrap_or_default()
    });
    let widths = Memo::new(move |earlier: Option<&Vec<ColumnWidth>>| {
        let earlier = earlier.cloned().unwrap_or_default();
        match page.get() {
            Some(page) => column_widths(&page, &earlier),
            None => earlier,
        }
    });
    let settings = ColumnSettings::default();
    let column_count = Memo::new(move |_| columns.read().len());
    Effect::watch(
        move || column_count.get(),
        move |_, _, _| settings.reset(),
        false,
    );
    let shown = Memo::new(move |_| settings.shown(&columns.read(), &widths.read()));
    let visible_range = Memo::new(move |_| {
        let widths = Vec::from_iter(shown.read().iter().map(|shown| shown.width));
        columns_in_sight(
            &widths,
            viewport.scroll_left.get(),
            viewport.size.get().width,
        )
    });
    // It leaves out the widths, so that a header is not drawn again while it is being resized.
    let visible_columns = Memo::new(move |_| {
        let Range { start, end } = visible_range.get();
        let shown = shown.read();
        Vec::from_iter(
            shown
                .iter()
                .map(|shown| shown.index)
                .enumerate()
                .take(end)
                .skip(start),
        )
    });
    let status = RwSignal::new(String::new());
    let selection = GridSelection::new(query, shown, viewport, status);
    let viewed = Memo::new(move |_| selection.viewed.get());

    scroll_to_top_on_change(query, viewport);
    let has_rows = Memo::new(move |_| viewport.total_rows.get() > 0);
    Effect::new(move || {
        if let Some(row) = reveal.get()
            && has_rows.get()
            && is_natural_order()
        {
            viewport.reveal(row);
        }
    });

    let header_columns = move || {
        let columns = columns.read();
        let visible = visible_columns.get().into_iter();
        Vec::from_iter(
            visible
                .filter_map(|(_, index)| Some((index, columns.get(usize::from(index))?.clone()))),
        )
    };
    let header = move |(index, column)| {
        let explains_terms = !matches!(*source.read_untracked(), Some(GridSource::Result { .. }));
        view! { <ColumnHeader column index sort settings explains_terms /> }
    };
    let on_trace = on_trace.map(|on_trace| {
        Callback::new(move |row| {
            if let Some(query) = query.get_untracked() {
                on_trace.run(GridRowRef { query, row });
            }
        })
    });
    let rows = move || {
        let page = page.get()?;
        Some(view! {
            <PageRows
                page
                columns=visible_columns.get()
                is_natural_order=untrack(is_natural_order)
                on_trace
            />
        })
    };

    let rows_top = move || {
        let offset = answer.ok().map_or(0, |page| page.offset);
        pixels(viewport.row_top(offset))
    };
    let right_edge = move || pixels(viewport.scroll_left.get() + viewport.size.get().width);
    let min_width = move || pixels(shown.read().iter().map(|shown| shown.width.least).sum());
    let has_selection = Memo::new(move |_| selection.exists());
    let selection_buttons = move || {
        let trace_button = on_trace.map(|on_trace| {
            let trace = move |_| {
                if let Some(row) = selection.row() {
                    on_trace.run(row);
                }
            };
            view! { <button class="quiet" on:click=trace>"Trace row"</button> }
        });
        has_selection.get().then(|| {
            view! {
                <span class="selection-tools">
                    <button class="quiet" on:click=move |_| selection.view()>"View cell"</button>
                    <button class="quiet" on:click=move |_| selection.copy()>"Copy cells"</button>
                    {trace_button}
                </span>
            }
        })
    };
    view! {
        <div class="grid">
            <GridTools noun search answer is_partial is_limited>
                <ExportButtons query noun status>
                    <ColumnMenu columns settings />
                </ExportButtons>
            </GridTools>
            <Switch on=viewed let:viewed>
                {viewed.map(|(question, title)| view! { <CellViewer selection question title /> })}
            </Switch>
            <div
                class="grid-scroller"
                node_ref=viewport.scroller
                tabindex="0"
                on:scroll=move |event| viewport.on_scroll(&event)
                on:mousedown=move |event| selection.on_press(&event)
                on:mouseover=move |event| selection.on_drag(&event)
                on:dblclick=move |event| selection.on_double_click(&event)
                on:keydown=move |event| selection.on_key(&event)
            >
                <div
                    role="table"
                    aria-label=noun
                    aria-rowcount=move || viewport.total_rows.get() + 1
                    aria-busy=move || answer.is_stale.get().to_string()
                    style=("--columns", move || String::from_iter(shown.read().iter().map(ShownColumn::track)))
                    style=("--first-column", move || (visible_range.get().start + 1).to_string())
                    style=("--right-edge", right_edge)
                    style:min-width=min_width
                >
                    <div class="grid-row grid-head" role="row">
                        <For each=header_columns key=Clone::clone children=header />
                    </div>
                    <div class="grid-body" style:height=move || pixels(viewport.body_height())>
                        <div role="rowgroup" style:top=rows_top>{rows}</div>
                        <SelectionBox selection />
                    </div>
                </div>
                <GridPlaceholder answer search when_empty />
            </div>
            {selection_buttons}
        </div>
    }
}

/// The search box, the count of rows with what qualifies it, and the other tools.
#[component]
fn GridTools(
    noun: &'static str,
    search: RwSignal<String>,
    answer: Answer<GridPage>,
    is_partial: MaybeProp<bool>,
    is_limited: MaybeProp<bool>,
    children: Children,
) -> impl IntoView {
    let coverage_badge = move || {
        let coverage = answer.ok()?.coverage?;
        Some(view! { <PartialBadge coverage /> })
    };
    let limited_search_badge = move || {
        let is_search_limited = is_limited.get() == Some(true) && !search.read().trim().is_empty();
        is_search_limited.then(|| {
            view! {
                <span class="badge warning">
                    "only the loaded rows were searched; use the filter to search all rows"
                </span>
            }
        })
    };
    let so_far_badge = move || {
        let has_more_coming = is_partial.get() == Some(true);
        has_more_coming.then(|| view! { <span class="badge warning">"so far"</span> })
    };
    // Only a search that takes a while shows that it runs, as its style delays it.
    let search_status = move || {
        let is_searching = answer.is_stale.get() && !search.read().trim().is_empty();
        is_searching.then(|| {
            view! {
                <span class="searching">
                    "Searching…"
                    <button class="quiet" on:click=move |_| search.set(String::new())>"Cancel"</button>
                </span>
            }
        })
    };
    view! {
        <div class="grid-tools">
            <input
                type="search"
                placeholder="Search"
                aria-label=format!("Search {noun} rows")
                bind:value=search
            />
            <span class="total">{move || answer.ok().map(|page| row_count(page.total, noun))}</span>
            {search_status}
            {coverage_badge}
            {limited_search_badge}
            {so_far_badge}
            {children()}
        </div>
    }
}

/// Says why the grid has no rows. It draws nothing while there are some.
#[component]
fn GridPlaceholder(
    answer: Answer<GridPage>,
    search: RwSignal<String>,
    when_empty: &'static str,
) -> impl IntoView {
    move || {
        let text = match answer.value.get() {
            None => "Reading…",
            Some(Err(problem)) => return Some(view! { <ProblemNotice problem /> }.into_any()),
            Some(Ok(page)) if page.total > 0 => return None,
            Some(Ok(page))
                if page
                    .coverage
                    .is_some_and(|coverage| !coverage.is_complete()) =>
            {
                "Nothing was found in the manifests that have been read."
            }
            Some(Ok(_)) if !search.read_untracked().trim().is_empty() => {
                "No rows contain that text."
            }
            Some(Ok(_)) => when_empty,
        };
        Some(view! { <EmptyState text /> }.into_any())
    }
}

/// Keeps asking for the rows around those in sight, and tells the viewport how many there are.
fn use_rows_in_sight(query: Memo<Option<GridQuery>>, viewport: GridViewport) -> Answer<GridPage> {
    let answer = use_answer(Refresh::WhileLoading, move || {
        let offset = (viewport.first_row() as u32 / ROW_STEP).saturating_sub(1) * ROW_STEP;
        Some(GridRows {
            query: query.get()?,
            offset,
            limit: viewport.visible_rows() as u32 + 3 * ROW_STEP,
        })
    });
    Effect::new(move || {
        let total = answer.ok().map_or(0, |page| page.total);
        viewport.total_rows.set(total);
    });
    answer
}

/// Converts a page's times to the zone that the user has chosen, and tracks that zone.
fn in_display_zone(page: &GridPage) -> Arc<GridPage> {
    let mut page = page.clone();
    for (index, column) in page.columns.iter_mut().enumerate() {
        let values = page.rows.iter_mut().filter_map(|row| row.get_mut(index));
        zone().localize_cells(&mut column.title, values);
    }
    Arc::new(page)
}

/// A followed table changes the source with each commit, and the user is not to lose their place.
/// So then, and while an inventory fills in, only a new order or search goes back to the top.
fn scroll_to_top_on_change(query: Memo<Option<GridQuery>>, viewport: GridViewport) {
    let follow = use_context::<FollowState>();
    Effect::new(move |earlier: Option<Option<GridQuery>>| {
        let query = query.get();
        let is_following = follow.is_some_and(|follow| follow.is_on.get_untracked());
        let is_same_arrangement = match (earlier, &query) {
            (Some(Some(old)), Some(new)) => old.sort == new.sort && old.search == new.search,
            (Some(None), None) => true,
            _ => false,
        };
        let is_inventory = query.as_ref().is_some_and(|query| {
            matches!(query.source, GridSource::Table(TableGrid::Inventory(_)))
        });
        if !((is_following || is_inventory) && is_same_arrangement) {
            viewport.scroll_to(0.0);
        }
        query
    });
}

fn pixels(length: f64) -> String {
    format!("{length}px")
}

/// Counts rows by their noun, which may be one such as "entry", whose plural is "entries".
fn row_count(total: u32, noun: &str) -> String {
    match noun.strip_suffix('y') {
        Some(stem) if total != 1 && !stem.ends_with(['a', 'e', 'o']) => {
            format!("{} {stem}ies", units::count(total.into()))
        }
        _ => units::counted(total.into(), noun),
    }
}
