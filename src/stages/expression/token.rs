//! The words of an expression.

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Token<'a> {
    Number(f64),
    Text(&'a str),
    /// A bare word: a column, or a function.
    Word(&'a str),
    /// A column in backticks.
    Quoted(&'a str),
    Symbol(&'static str),
}

/// Each spelling, longest first, and the symbol that it stands for.
#[rustfmt::skip]
const SYMBOLS: [(&str, &str); 23] = [
    ("<=", "<="), (">=", ">="), ("==", "=="), ("!=", "!="), ("&&", "and"), ("||", "or"), ("**", "^"),
    ("<", "<"), (">", ">"), ("=", "=="), ("!", "not"), ("&", "and"), ("|", "or"),
    ("+", "+"), ("-", "-"), ("*", "*"), ("/", "/"), ("^", "^"),
    ("(", "("), (")", ")"), ("[", "["), ("]", "]"), (",", ","),
];
const KEYWORDS: [&str; 4] = ["and", "or", "not", "in"];

/// A column's name as an expression must write it: bare, or else in backticks.
pub fn spelled(name: &str) -> String {
    match tokens(name).as_deref() {
        Ok([(Token::Word(word), _)]) if *word == name => name.into(),
        _ => format!("`{name}`"),
    }
}

/// Each token, with the text from its start on, for messages.
pub fn tokens(text: &str) -> Result<Vec<(Token<'_>, &str)>, String> {
    let mut tokens = Vec::new();
    let mut rest = text.trim_start();
    while let Some(first) = rest.chars().next() {
        let (token, length) = if matches!(first, '"' | '\'' | '`') {
            let end = rest[1..].find(first).ok_or_else(|| format!("a {first} is not closed"))?;
            let inner = &rest[1..=end];
            (if first == '`' { Token::Quoted(inner) } else { Token::Text(inner) }, end + 2)
        } else if first.is_alphabetic() || first == '_' {
            let end = rest
                .find(|c: char| !c.is_alphanumeric() && c != '_' && c != '.')
                .unwrap_or(rest.len());
            let keyword =
                KEYWORDS.into_iter().find(|keyword| keyword.eq_ignore_ascii_case(&rest[..end]));
            (keyword.map_or(Token::Word(&rest[..end]), Token::Symbol), end)
        } else if let Some((spelling, symbol)) =
            SYMBOLS.into_iter().find(|(spelling, _)| rest.starts_with(spelling))
        {
            (Token::Symbol(symbol), spelling.len())
        } else {
            let (number, length) = fast_float2::parse_partial(rest).map_err(|_| {
                format!("`{first}` has no meaning here; put an unusual column name in backticks")
            })?;
            (Token::Number(number), length)
        };
        tokens.push((token, rest));
        rest = rest[length..].trim_start();
    }
    Ok(tokens)
}
