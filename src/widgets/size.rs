//! Measures an element as the layout changes.

use leptos::html::Div;
use leptos::prelude::*;
use send_wrapper::SendWrapper;
use wasm_bindgen::prelude::*;
use web_sys::ResizeObserver;

/// The room inside an element's borders and scroll bars.
#[derive(Clone, Copy, Default, PartialEq)]
pub struct ElementSize {
    /// The width in CSS pixels.
    pub width: f64,
    /// The height in CSS pixels.
    pub height: f64,
}

/// Returns an element's size, kept up to date. It is zero until the element is laid out.
pub fn use_size(element: NodeRef<Div>) -> Memo<ElementSize> {
    let size = RwSignal::new(ElementSize::default());
    Effect::new(move || {
        let Some(element) = element.get() else { return };
        let measured = element.clone();
        let measure = move || {
            size.try_set(ElementSize {
                width: measured.client_width().into(),
                height: measured.client_height().into(),
            });
        };
        measure();

        let listener = Closure::<dyn Fn()>::new(measure);
        if let Ok(observer) = ResizeObserver::new(listener.as_ref().unchecked_ref()) {
            observer.observe(&element);
            let observer = SendWrapper::new(observer);
            let listener = SendWrapper::new(listener);
            on_cleanup(move || {
                observer.disconnect();
                drop(listener);
            });
        }
    });
    Memo::new(move |_| size.get())
}
