//! A virtual grid. A worker holds, sorts and searches the rows; the page draws those in sight.

use std::ops::Range;
use std::sync::Arc;

use icesonde_protocol::cell::Cell;
use icesonde_protocol::grid::{GridColumn, GridPage, GridQuery, GridSort, GridSource};
use icesonde_protocol::question::GridRows;
use icesonde_ui_model::units;
use icesonde_ui_model::widths::{ColumnWidth, column_widths, columns_in_sight};
use leptos::html::Div;
use leptos::prelude::*;

use super::{cell, empty, export, partial_badge, problem, term, use_size};
use crate::preferences::zone;
use crate::state::{AnswerContext, FollowState, Refresh, use_answer};

pub const ROW_HEIGHT: f64 = 28.0;
/// Browsers cap an element's height, so a longer grid scrolls more than a row per row's height.
const MAX_HEIGHT: f64 = 8_000_000.0;
/// Rows are asked for in steps of this many, with as many to spare on each side.
const STEP: u32 = 8;

/// `noun` names one row. `reveal` is a row to keep in sight while the grid is in its natural order.
/// `remembers` keeps the order and search of a grid whose links lead away from it. `is_partial` says that more
/// rows are coming. `is_limited` says that some were left out. `trace` gives each row a button. `order` is a sort that
/// the caller holds.
#[component]
pub fn Grid(
    #[prop(into)] source: Signal<Option<GridSource>>,
    noun: &'static str,
    #[prop(default = "Nothing here.")] when_empty: &'static str,
    #[prop(optional)] remembers: bool,
    #[prop(optional, into)] reveal: MaybeProp<usize>,
    #[prop(optional, into)] is_partial: MaybeProp<bool>,
    #[prop(optional_no_strip)] trace: Option<Callback<(GridQuery, u32)>>,
    #[prop(optional_no_strip)] order: Option<RwSignal<Option<GridSort>>>,
    #[prop(optional, into)] is_limited: MaybeProp<bool>,
) -> impl IntoView {
    let source = Memo::new(move |_| source.get());
    let AnswerContext { arrangements, .. } = expect_context();
    let kept = arrangements
        .with_value(|all| all.get(noun).filter(|_| remembers).cloned())
        .unwrap_or_default();
    let (sort, search) = (
        order.unwrap_or_else(|| RwSignal::new(kept.0)),
        RwSignal::new(kept.1),
    );
    if remembers {
        Effect::new(move || {
            arrangements.update_value(|all| drop(all.insert(noun, (sort.get(), search.get()))))
        });
    }
    let query = Memo::new(move |_| {
        Some(GridQuery {
            source: source.get()?,
            sort: sort.get(),
            search: search.get(),
        })
    });
    let is_natural = move || sort.get().is_none() && search.with(|text| text.trim().is_empty());

    let scroller = NodeRef::<Div>::new();
    let (size, scroll_top, total) = (use_size(scroller), RwSignal::new(0.0), RwSignal::new(0_u32));
    let room = move || (size.get().1 - ROW_HEIGHT).max(ROW_HEIGHT);
    let height = move || (f64::from(total.get()) * ROW_HEIGHT).min(MAX_HEIGHT);
    let rows_per_pixel = move || {
        (f64::from(total.get()) - room() / ROW_HEIGHT).max(0.0) / (height() - room()).max(1.0)
    };
    let first = move || scroll_top.get() * rows_per_pixel();
    let answer = use_answer(Refresh::WhileLoading, move || {
        let offset = (first() as u32 / STEP).saturating_sub(1) * STEP;
        Some(GridRows {
            query: query.get()?,
            offset,
            limit: (room() / ROW_HEIGHT) as u32 + 3 * STEP,
        })
    });
    let page = Memo::new(move |_| {
        let mut page = (*answer.ok()?).clone();
        for (place, column) in page.columns.iter_mut().enumerate() {
            zone().convert(
                &mut column.title,
                page.rows.iter_mut().filter_map(|row| row.get_mut(place)),
            );
        }
        Some(Arc::new(page))
    });
    let columns = Memo::new(move |_| {
        page.get()
            .map(|page| page.columns.clone())
            .unwrap_or_default()
    });
    let widths = Memo::new(move |earlier: Option<&Vec<ColumnWidth>>| {
        let earlier = earlier.cloned().unwrap_or_default();
        page.get()
            .map(|page| column_widths(&page, &earlier))
            .unwrap_or(earlier)
    });
    Effect::new(move || total.set(answer.ok().map_or(0, |page| page.total)));

    let scroll_to = move |top: f64| {
        if let Some(scroller) = scroller.get_untracked() {
            scroller.set_scroll_top(top as i32);
            scroll_top.set(scroller.scroll_top().into());
        }
    };
    // A followed table changes the source with each commit, and the user is not to lose their place.
    let is_following = use_context::<FollowState>().map(|following| following.is_on);
    Effect::new(move |earlier: Option<Option<GridQuery>>| {
        let order = |query: &Option<GridQuery>| {
            query
                .as_ref()
                .map(|query| (query.sort, query.search.clone()))
        };
        let (query, is_following) = (
            query.get(),
            is_following.is_some_and(|is_on| is_on.get_untracked()),
        );
        if !is_following || earlier.is_none_or(|earlier| order(&earlier) != order(&query)) {
            scroll_to(0.0);
        }
        query
    });
    let has_rows = Memo::new(move |_| total.get() > 0);
    Effect::new(move || {
        let Some(row) = reveal
            .get()
            .filter(|_| has_rows.get() && is_natural())
            .map(|row| row as f64)
        else {
            return;
        };
        let (first, visible, scale) = untrack(|| (first(), room() / ROW_HEIGHT, rows_per_pixel()));
        if row < first || row + 1.0 > first + visible {
            request_animation_frame(move || {
                if !scroller.is_disposed() {
                    scroll_to((row - visible / 2.0) / scale);
                }
            });
        }
    });

    let scroll_left = RwSignal::new(0.0);
    let in_sight =
        Memo::new(move |_| columns_in_sight(&widths.read(), scroll_left.get(), size.get().0));
    let trace = trace.map(|trace| {
        Callback::new(move |row| {
            query
                .get_untracked()
                .into_iter()
                .for_each(|query| trace.run((query, row)))
        })
    });
    let rows = move || {
        page.get()
            .map(|page| rows(&page, in_sight.get(), untrack(is_natural), trace))
    };
    let headers = move || {
        let Range { start, end } = in_sight.get();
        columns
            .get()
            .into_iter()
            .zip(0..)
            .take(end)
            .skip(start)
            .map(|(column, index)| {
                header(
                    column,
                    index,
                    sort,
                    !matches!(source.get_untracked(), Some(GridSource::Result { .. })),
                )
            })
            .collect_view()
    };
    let on_scroll = move |event| {
        let scroller = event_target::<web_sys::Element>(&event);
        scroll_top.set(scroller.scroll_top().into());
        scroll_left.set(scroller.scroll_left().into());
    };
    let rows_top = move || {
        let offset = answer.ok().map_or(0, |page| page.offset);
        format!(
            "{}px",
            scroll_top.get() + (f64::from(offset) - first()) * ROW_HEIGHT
        )
    };
    let state = move || match answer.value.get() {
        None => Some(empty("Reading…")),
        Some(Err(failure)) => Some(problem(&failure)),
        Some(Ok(page)) if page.total > 0 => None,
        Some(Ok(page)) if page.coverage.is_some_and(|coverage| !coverage.is_whole()) => {
            Some(empty("None are in the manifests that have been read."))
        }
        Some(Ok(_)) if !search.with_untracked(|text| text.trim().is_empty()) => {
            Some(empty("No row holds that text."))
        }
        Some(Ok(_)) => Some(empty(when_empty)),
    };
    let partial = move || answer.ok()?.coverage.map(partial_badge);
    let searched_part = move || {
        let is_part = is_limited.get() == Some(true) && !search.read().trim().is_empty();
        is_part.then(
            || view! { <span class="badge warning">"only the rows shown were searched; the filter covers all"</span> },
        )
    };
    view! {
        <div class="grid">
            <div class="grid-tools">
                <input type="search" placeholder="Search" aria-label=format!("Search {noun} rows") bind:value=search />
                <span class="total">{move || answer.ok().map(|page| counted(page.total, noun))}</span>
                {partial}
                {searched_part}
                {move || is_partial.get().filter(|is| *is).map(|_| view! { <span class="badge warning">"so far"</span> })}
                {export::exports(query, noun)}
            </div>
            <div
                class="grid-scroller"
                node_ref=scroller
                tabindex="0"
                on:scroll=on_scroll
            >
                <div
                    role="table"
                    aria-label=noun
                    aria-rowcount=move || total.get() + 1
                    aria-busy=move || answer.is_stale.get().to_string()
                    style=("--columns", move || template(&columns.read(), &widths.read()))
                    style=("--first-column", move || (in_sight.get().start + 1).to_string())
                    style=("--right-edge", move || format!("{}px", scroll_left.get() + size.get().0))
                    style:min-width=move || format!("{}px", widths.read().iter().map(|width| width.least).sum::<f64>())
                >
                    <div class="grid-row grid-head" role="row">
                        {headers}
                    </div>
                    <div class="grid-body" style:height=move || format!("{}px", height())>
                        <div role="rowgroup" style:top=rows_top>{rows}</div>
                    </div>
                </div>
                {state}
            </div>
        </div>
    }
}

fn counted(total: u32, noun: &str) -> String {
    match noun.strip_suffix('y') {
        Some(stem) if total != 1 && !stem.ends_with('e') => {
            format!("{} {stem}ies", units::count(total.into()))
        }
        _ => units::counted(total.into(), noun),
    }
}

/// Spare room goes first to columns that are cut, and the rest to all but the drawings.
fn template(columns: &[GridColumn], widths: &[ColumnWidth]) -> String {
    let tracks =
        columns
            .iter()
            .zip(widths)
            .map(
                |(column, ColumnWidth { least, full })| match column.title.as_str() {
                    "" => format!("{least}px "),
                    _ if full > least => format!("minmax({least}px,{full}px) "),
                    _ => format!(
                        "minmax({least}px,{}fr) ",
                        if column.is_numeric { full / 2.0 } else { *full }
                    ),
                },
            );
    tracks.collect()
}

/// A click sorts numbers largest first and text from A; a second reverses; a third restores the natural order.
fn header(
    column: GridColumn,
    index: u16,
    sort: RwSignal<Option<GridSort>>,
    is_ours: bool,
) -> AnyView {
    let descending = move || {
        sort.get()
            .filter(|sort| sort.column == index)
            .map(|sort| sort.descending)
    };
    let cycle = move |_| {
        let next = match descending() {
            None => Some(column.is_numeric),
            Some(descending) => (descending == column.is_numeric).then_some(!descending),
        };
        sort.set(next.map(|descending| GridSort {
            column: index,
            descending,
        }));
    };
    let order = move || {
        descending().map(|descending| {
            if descending {
                "descending"
            } else {
                "ascending"
            }
        })
    };
    let title = if is_ours {
        term(column.title)
    } else {
        column.title.into_any()
    };
    let title = if column.is_sortable {
        view! { <button on:click=cycle>{title}</button> }.into_any()
    } else {
        title
    };
    view! { <div role="columnheader" class:numeric=column.is_numeric aria-sort=order>{title}</div> }
        .into_any()
}

/// A graph's lines join neighbouring rows, so they are drawn only in the natural order.
fn rows(
    page: &GridPage,
    in_sight: Range<usize>,
    is_natural: bool,
    trace: Option<Callback<u32>>,
) -> AnyView {
    let rows = page.rows.iter().zip(page.offset + 2..).map(|(row, index)| {
        let mut button = trace.map(|trace| view! { <button class="trace" aria-label="Trace this row" on:click=move |_| trace.run(index - 2)></button> });
        let cells = row.iter().zip(&page.columns).take(in_sight.end).skip(in_sight.start).map(|(value, column)| {
            let value = Some(value.clone()).filter(|value| is_natural || !matches!(value, Cell::Graph(_)));
            view! { <div role="cell" class:numeric=column.is_numeric>{value.map(cell)}{button.take()}</div> }
        });
        view! { <div class="grid-row" role="row" aria-rowindex=index>{cells.collect_view()}</div> }
    });
    rows.collect_view().into_any()
}
