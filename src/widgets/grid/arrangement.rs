//! Keeps how the user has sorted and searched a grid of a table's metadata.

use icesonde_protocol::grid::GridSort;
use leptos::prelude::*;

use crate::state::{AnswerContext, GridArrangement, Router};

/// Makes a grid's order and search text. The order is in the URL, so that a reload or a link keeps
/// it. If the grid `remembers`, both also stay while another view is shown.
pub fn use_arrangement(
    noun: &'static str,
    remembers: bool,
) -> (RwSignal<Option<GridSort>>, RwSignal<String>) {
    let router = Router::get();
    let arrangements = AnswerContext::get().arrangements;
    let kept = arrangements.with_value(|kept| kept.get(noun).cloned());
    let kept = kept.filter(|_| remembers).unwrap_or_default();
    let in_url = router.route.read_untracked().parameters.sort.clone();
    let in_url = in_url.filter(|(of, _)| of == noun).map(|(_, sort)| sort);
    let sort = RwSignal::new(in_url.or(kept.sort));
    let search = RwSignal::new(kept.search);

    Effect::watch(
        move || sort.get(),
        move |sort, _, _| {
            router
                .replace(|route| route.parameters.sort = sort.map(|sort| (noun.to_owned(), sort)));
        },
        false,
    );
    if remembers {
        Effect::new(move || {
            let arrangement = GridArrangement {
                sort: sort.get(),
                search: search.get(),
            };
            arrangements.write_value().insert(noun, arrangement);
        });
    }
    (sort, search)
}
