//! A chart as a file: its marks in the colours that they have now, with its title and legend, and without its links.

use js_sys::Array;
use leptos::prelude::{document, window};
use wasm_bindgen::prelude::*;
use wasm_bindgen_futures::JsFuture;
use web_sys::{
    Blob, BlobPropertyBag, CanvasRenderingContext2d, Element, HtmlCanvasElement, HtmlImageElement,
    Url, XmlSerializer,
};

use super::text_width;
use crate::widgets::save_url;

const PAINT: [&str; 8] = [
    "fill",
    "fill-opacity",
    "stroke",
    "stroke-opacity",
    "stroke-width",
    "stroke-dasharray",
    "opacity",
    "font-size",
];
const MARGIN: f64 = 16.0;
const LINE: f64 = 22.0;
const PNG_SCALE: f64 = 2.0;

type Result<T> = std::result::Result<T, JsValue>;

fn all(within: &Element, selector: &str) -> Result<Vec<Element>> {
    Ok(Array::from(&within.query_selector_all(selector)?.into())
        .iter()
        .map(JsCast::unchecked_into)
        .collect())
}

fn painted(element: &Element, name: &str) -> Result<String> {
    window()
        .get_computed_style(element)?
        .ok_or(JsValue::NULL)?
        .get_property_value(name)
}

fn add(to: &Element, tag: &str, place: [(&str, f64); 2], more: &[(&str, &str)]) -> Result<Element> {
    let element = document().create_element_ns(to.namespace_uri().as_deref(), tag)?;
    place
        .iter()
        .try_for_each(|(name, value)| element.set_attribute(name, &value.to_string()))?;
    more.iter()
        .try_for_each(|(name, value)| element.set_attribute(name, value))?;
    to.append_child(&element)?;
    Ok(element)
}

/// Its text, and its size. `frame` holds the drawing, and any legend follows it.
fn picture(frame: &Element, title: &str) -> Result<(String, f64, f64)> {
    let drawn = frame.query_selector("svg")?.ok_or(JsValue::NULL)?;
    let copy: Element = drawn.clone_node_with_deep(true)?.unchecked_into();
    for (shown, own) in all(&drawn, "*")?.iter().zip(all(&copy, "*")?) {
        PAINT
            .iter()
            .try_for_each(|name| own.set_attribute(name, &painted(shown, name)?))?;
        ["href", "class", "style", "data-tip"]
            .iter()
            .try_for_each(|name| own.remove_attribute(name))?;
    }
    let (ink, paper) = (
        painted(frame, "color")?,
        painted(
            &frame.closest(".card")?.ok_or(JsValue::NULL)?,
            "background-color",
        )?,
    );
    let write = |x, y, size, text: &str| {
        add(
            &copy,
            "text",
            [("x", x), ("y", y)],
            &[("fill", &ink), ("font-size", size)],
        )
        .map(|one| one.set_text_content(Some(text)))
    };
    write(0.0, -10.0, "13", title)?;
    let (width, mut x, mut y) = (
        f64::from(frame.client_width()),
        0.0,
        f64::from(frame.client_height()),
    );
    let legend = frame
        .next_element_sibling()
        .filter(|next| next.class_name() == "legend");
    for entry in legend.map_or(Ok(Vec::new()), |legend| all(&legend, "li"))? {
        let text = entry.text_content().unwrap_or_default();
        if x == 0.0 || x + text_width(&text) + 14.0 > width {
            (x, y) = (0.0, y + LINE);
        }
        for swatch in all(&entry, "i")? {
            let colours = [
                ("fill", &*painted(&swatch, "background-color")?),
                ("stroke", &painted(&swatch, "border-top-color")?),
                ("stroke-width", &painted(&swatch, "border-top-width")?),
                ("width", "10"),
                ("height", "10"),
            ];
            add(&copy, "rect", [("x", x), ("y", y - 9.0)], &colours)?;
        }
        write(x + 14.0, y, "11", &text)?;
        x += text_width(&text) + 30.0;
    }
    let (left, top, width, height) = (
        -MARGIN,
        -MARGIN - LINE,
        width + 2.0 * MARGIN,
        y + LINE + 2.0 * MARGIN,
    );
    let ground = add(
        &copy,
        "rect",
        [("x", left), ("y", top)],
        &[("width", "100%"), ("height", "100%"), ("fill", &paper)],
    )?;
    copy.prepend_with_node_1(&ground)?;
    let frame = [
        ("viewBox", format!("{left} {top} {width} {height}")),
        ("width", width.to_string()),
        ("height", height.to_string()),
        ("font-family", "Inter, Arial, sans-serif".to_owned()),
    ];
    frame
        .iter()
        .try_for_each(|(name, value)| copy.set_attribute(name, value))?;
    // XML has no way to write most control characters.
    let text = XmlSerializer::new()?.serialize_to_string(&copy)?.replace(
        |one: char| one.is_control() || matches!(one, '\u{fffe}' | '\u{ffff}'),
        " ",
    );
    Ok((text, width, height))
}

pub async fn download(frame: &Element, title: &str, as_png: bool) -> Result<()> {
    let (text, width, height) = picture(frame, title)?;
    let kind = BlobPropertyBag::new();
    kind.set_type("image/svg+xml");
    let url = Url::create_object_url_with_blob(&Blob::new_with_str_sequence_and_options(
        &Array::of1(&text.into()),
        &kind,
    )?)?;
    if as_png {
        let (image, canvas) = (
            HtmlImageElement::new()?,
            document()
                .create_element("canvas")?
                .unchecked_into::<HtmlCanvasElement>(),
        );
        let (width, height) = (width * PNG_SCALE, height * PNG_SCALE);
        image.set_src(&url);
        JsFuture::from(image.decode()).await?;
        canvas.set_width(width as u32);
        canvas.set_height(height as u32);
        let context: CanvasRenderingContext2d = canvas
            .get_context("2d")?
            .ok_or(JsValue::NULL)?
            .unchecked_into();
        context
            .draw_image_with_html_image_element_and_dw_and_dh(&image, 0.0, 0.0, width, height)?;
        save_url(&canvas.to_data_url()?, "chart.png")?;
    } else {
        save_url(&url, "chart.svg")?;
    }
    Url::revoke_object_url(&url)
}
