//! A form's labelled fields.

use leptos::prelude::*;
use web_sys::Event;

/// The shape of a text field.
#[derive(Clone, Copy, PartialEq)]
pub enum FieldKind {
    /// One line, in half of the form's width.
    Half,
    /// One line, across the form.
    Wide,
    /// One hidden line, in half of the form's width.
    HalfSecret,
    /// One hidden line, across the form.
    WideSecret,
    /// Several lines, across the form.
    Lines,
}

/// Where a field's text is kept.
#[derive(Clone, Copy)]
pub struct Binding {
    get: Memo<String>,
    set: Callback<String>,
}

impl Binding {
    /// Binds a field to a part of some larger state.
    pub fn new(
        get: impl Fn() -> String + Send + Sync + 'static,
        set: impl Fn(String) + Send + Sync + 'static,
    ) -> Self {
        Self {
            get: Memo::new(move |_| get()),
            set: Callback::new(set),
        }
    }

    /// Binds a field to a signal of its own.
    pub fn to(signal: RwSignal<String>) -> Self {
        Self::new(move || signal.get(), move |text| signal.set(text))
    }
}

fn field_id(label: &str) -> String {
    label.to_lowercase().replace(' ', "-")
}

/// A labelled box for text. Its element's id is made from its label.
#[component]
pub fn TextField(
    label: &'static str,
    #[prop(optional)] placeholder: &'static str,
    kind: FieldKind,
    binding: Binding,
) -> impl IntoView {
    let on_input = move |event: Event| binding.set.run(event_target_value(&event));
    let is_secret = matches!(kind, FieldKind::HalfSecret | FieldKind::WideSecret);
    let input_type = if is_secret { "password" } else { "text" };
    let control = if kind == FieldKind::Lines {
        view! {
            <textarea
                id=field_id(label)
                class="code"
                rows="3"
                placeholder=placeholder
                spellcheck="false"
                autocomplete="off"
                prop:value=binding.get
                on:input=on_input
            ></textarea>
        }
        .into_any()
    } else {
        view! {
            <input
                id=field_id(label)
                type=input_type
                class="code"
                placeholder=placeholder
                spellcheck="false"
                autocapitalize="off"
                autocomplete="off"
                prop:value=binding.get
                on:input=on_input
            />
        }
        .into_any()
    };

    let is_wide = !matches!(kind, FieldKind::Half | FieldKind::HalfSecret);
    view! { <LabelledField label is_wide>{control}</LabelledField> }
}

/// A labelled `select`, in half of the form's width.
#[component]
pub fn ChoiceField(
    label: &'static str,
    /// Each option's value and text.
    options: Vec<(String, String)>,
    binding: Binding,
) -> impl IntoView {
    let on_change = move |event: Event| binding.set.run(event_target_value(&event));
    let options = options.into_iter().map(move |(value, text)| {
        view! {
            <option value=value.clone() prop:selected=move || binding.get.get() == value>
                {text}
            </option>
        }
    });
    view! {
        <LabelledField label is_wide=false>
            <select id=field_id(label) on:change=on_change>{options.collect_view()}</select>
        </LabelledField>
    }
}

/// Copies a constant list of values and texts into the form that [`ChoiceField`] takes.
pub fn owned_options(options: &[(&str, &str)]) -> Vec<(String, String)> {
    options
        .iter()
        .map(|(value, text)| ((*value).to_owned(), (*text).to_owned()))
        .collect()
}

/// A control under its label.
#[component]
fn LabelledField(label: &'static str, is_wide: bool, children: Children) -> impl IntoView {
    view! {
        <div class="field" class:wide=is_wide>
            <label for=field_id(label)>{label}</label>
            {children()}
        </div>
    }
}

/// A labelled checkbox.
#[component]
pub fn Checkbox(label: &'static str, is_checked: RwSignal<bool>) -> impl IntoView {
    view! {
        <label class="checkbox">
            <input
                type="checkbox"
                prop:checked=is_checked
                on:change=move |event| is_checked.set(event_target_checked(&event))
            />
            {label}
        </label>
    }
}

/// A part of a form that starts folded away.
#[component]
pub fn Folded(
    title: &'static str,
    /// Once this is true the part opens by itself. It closes only by hand.
    #[prop(optional)]
    is_used: Signal<bool>,
    children: Children,
) -> impl IntoView {
    let has_been_used = Memo::new(move |before| is_used.get() || before == Some(&true));
    view! {
        <details class="folded" open=has_been_used>
            <summary>{title}</summary>
            {children()}
        </details>
    }
}
