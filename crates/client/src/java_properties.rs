//! Java's properties format in UTF-8, as `Properties.load(Reader)` reads it.

/// `comment` is one line.
pub fn write(comment: &str, properties: &[(String, String)]) -> String {
    let lines = properties
        .iter()
        .map(|(key, value)| format!("{}={}\n", escape(key), escape(value)));
    format!("#{comment}\n{}", String::from_iter(lines))
}

fn escape(text: &str) -> String {
    String::from_iter(text.chars().map(|letter| match letter {
        '\\' | ':' | '=' | '#' | '!' | ' ' => format!("\\{letter}"),
        _ if letter.is_control() || letter.is_whitespace() => {
            format!("\\u{:04x}", u32::from(letter))
        }
        _ => letter.to_string(),
    }))
}

pub fn parse(text: &str) -> Vec<(String, String)> {
    let text = text.trim_start_matches('\u{feff}').replace("\r\n", "\n");
    let (mut all, mut begun) = (Vec::new(), String::new());
    for line in text.split(['\n', '\r']).map(str::trim_start).chain([""]) {
        if begun.is_empty() && line.starts_with(['#', '!']) {
            continue;
        }
        begun.push_str(line);
        if (line.len() - line.trim_end_matches('\\').len()) % 2 == 1 {
            begun.pop();
        } else {
            all.extend(property(&std::mem::take(&mut begun)));
        }
    }
    all
}

/// One logical line: the key ends at the first `=`, `:` or space that is not escaped.
pub(crate) fn property(line: &str) -> Option<(String, String)> {
    let mut is_escaped = false;
    let end = line.find(|one: char| {
        let is_end = !is_escaped && (matches!(one, '=' | ':') || one.is_whitespace());
        is_escaped = !is_escaped && one == '\\';
        is_end
    })?;
    let rest = line[end..].trim_start();
    Some((
        unescape(&line[..end]),
        unescape(rest.strip_prefix(['=', ':']).unwrap_or(rest).trim_start()),
    ))
}

fn unescape(text: &str) -> String {
    let (mut units, mut letters) = (Vec::new(), text.chars());
    while let Some(letter) = letters.next() {
        let letter = match (letter == '\\').then(|| letters.next()) {
            None => letter,
            Some(None) => break,
            Some(Some('t')) => '\t',
            Some(Some('n')) => '\n',
            Some(Some('r')) => '\r',
            Some(Some('f')) => '\x0c',
            Some(Some('u')) => {
                units.push(
                    u16::from_str_radix(&letters.by_ref().take(4).collect::<String>(), 16)
                        .unwrap_or(0xfffd),
                );
                continue;
            }
            Some(Some(other)) => other,
        };
        units.extend_from_slice(letter.encode_utf16(&mut [0; 2]));
    }
    String::from_utf16_lossy(&units)
}

/// Names and their values, in the order in which they are stored.
pub type PropertyList = Vec<(String, String)>;
