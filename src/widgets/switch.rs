//! Replaces a part of the page, where a reactive closure would update it in place.

use leptos::prelude::*;

/// Draws its children afresh each time that `on` changes, so that no state or element carries over.
#[component]
pub fn Switch<T, F, V>(
    on: Memo<T>,
    /// Draws one value. Nothing but a change of `on` has it called again.
    children: F,
) -> impl IntoView
where
    T: Clone + PartialEq + Send + Sync + 'static,
    F: Fn(T) -> V + Send + Sync + 'static,
    V: IntoView + 'static,
{
    let generation = Memo::new(move |last: Option<&u32>| {
        on.track();
        last.map_or(0, |last| last + 1)
    });
    view! { <Regenerated generation content=move || children(on.get_untracked()) /> }
}

/// The part of [`Switch`] that is not generic, so that the page holds one copy of it.
#[component]
fn Regenerated(generation: Memo<u32>, #[prop(into)] content: ViewFn) -> impl IntoView {
    view! {
        <For
            each=move || [generation.get()]
            key=|generation| *generation
            children=move |_| content.run()
        />
    }
}
