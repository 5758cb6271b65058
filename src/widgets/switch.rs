use leptos::prelude::*;

/// Draws `current` afresh each time that it changes, so that no state or element carries over.
pub fn switch<T: Clone + PartialEq + Send + Sync + 'static>(
    current: Memo<T>,
    draw: impl Fn(T) -> AnyView + Clone + Send + 'static,
) -> AnyView {
    let changes = Memo::new(move |last: Option<&u32>| {
        current.track();
        last.map_or(0, |last| last + 1)
    });
    view! { <For each=move || [changes.get()] key=|change| *change children=move |_| draw(current.get_untracked()) /> }
        .into_any()
}
