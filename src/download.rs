//! A file from an address, checked as it comes.

use std::io::{self, Read, Write};
use std::time::Duration;

use md5::Md5;
use sha2::Sha256;
use sha2::digest::DynDigest;

use crate::learn::Progress;

#[derive(Debug, thiserror::Error)]
pub enum DownloadError {
    #[error("{0}")]
    Network(String),
    #[error("its checksum is {found}, not {expected}")]
    Checksum { found: String, expected: String },
    #[error("it is larger than {} GiB", .0 >> 30)]
    TooLarge(u64),
    #[error(transparent)]
    Sink(io::Error),
}

/// The hasher that a checksum such as `md5:ad1e…` asks for, and its digits. Without a name their number tells.
pub fn parse_checksum(checksum: &str) -> Result<(Box<dyn DynDigest>, String), String> {
    let checksum = checksum.trim().to_lowercase();
    let (name, digits) = checksum.split_once(':').unwrap_or(("", &checksum));
    match (name, digits.len(), digits.bytes().all(|digit| digit.is_ascii_hexdigit())) {
        ("md5" | "", 32, true) => Ok((Box::new(Md5::default()), digits.into())),
        ("sha256" | "", 64, true) => Ok((Box::new(Sha256::default()), digits.into())),
        _ => Err("a checksum is \"md5:\" and 32 hexadecimal digits, or \"sha256:\" and 64".into()),
    }
}

/// An address without its password and its query, which may be a token.
pub fn without_secrets(url: &str) -> String {
    let (scheme, rest) = url.split_once("://").unwrap_or(("", url));
    let rest = rest.split(['?', '#']).next().unwrap_or_default();
    let host =
        rest.split('/').next().and_then(|authority| authority.rfind('@')).map_or(0, |at| at + 1);
    format!("{scheme}://{}", &rest[host..])
}

/// A text in which every address is [`without_secrets`].
pub fn hide_secrets(text: &str) -> String {
    let ends_word = |c: char| c.is_whitespace() || c == '"' || c == '\'';
    let hide = |piece: &str| {
        let (word, end) = piece.split_at(piece.trim_end_matches(ends_word).len());
        if word.contains("://") { without_secrets(word) + end } else { piece.into() }
    };
    text.split_inclusive(ends_word).map(hide).collect()
}

pub fn fetch(
    url: &str,
    checksum: Option<&str>,
    limit: u64,
    sink: &mut dyn Write,
    progress: &dyn Progress,
) -> Result<(), DownloadError> {
    let network = |error: &dyn std::error::Error| DownloadError::Network(error.to_string());
    let mut check = checksum.map(parse_checksum).transpose().map_err(DownloadError::Network)?;
    let patience = Some(Duration::from_secs(30));
    let config = ureq::Agent::config_builder().timeout_resolve(patience).timeout_connect(patience);
    let body =
        config.build().new_agent().get(url).call().map_err(|error| network(&error))?.into_body();
    if let Some(length) = body.content_length() {
        if length > limit {
            return Err(DownloadError::TooLarge(limit));
        }
        progress.begin(length >> 10, "KiB");
    }
    let (mut reader, mut buffer, mut total) = (body.into_reader(), vec![0; 1 << 16], 0);
    loop {
        let length = reader.read(&mut buffer).map_err(|error| network(&error))?;
        if length == 0 {
            break;
        }
        progress.advance(((total + length as u64) >> 10) - (total >> 10));
        total += length as u64;
        if total > limit {
            return Err(DownloadError::TooLarge(limit));
        }
        check.iter_mut().for_each(|(hasher, _)| hasher.update(&buffer[..length]));
        sink.write_all(&buffer[..length]).map_err(DownloadError::Sink)?;
    }
    let Some((hasher, expected)) = check else { return Ok(()) };
    let found: String = hasher.finalize().iter().map(|byte| format!("{byte:02x}")).collect();
    if found == expected { Ok(()) } else { Err(DownloadError::Checksum { found, expected }) }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn secrets_are_hidden_in_values_and_in_comments() {
        let text = "url = 'https://me:pw@host/a.csv?key=1' # or https://host/b?key=2 today\n";
        assert_eq!(hide_secrets(text), "url = 'https://host/a.csv' # or https://host/b today\n");
    }
}
