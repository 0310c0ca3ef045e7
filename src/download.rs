//! A file from an address, checked as it comes.

use std::io::{self, Read, Write};
use std::time::Duration;

use md5::Md5;
use sha2::Sha256;
use sha2::digest::DynDigest;
use ureq::config::ConfigBuilder;
use ureq::typestate::AgentScope;

use crate::learn::Progress;

/// How long a server may be silent.
const PATIENCE: Duration = Duration::from_secs(60);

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

/// Limits each wait and never the whole, which a slow download would not survive.
fn config(patience: Duration) -> ConfigBuilder<AgentScope> {
    let patience = Some(patience);
    ureq::Agent::config_builder()
        .timeout_resolve(patience)
        .timeout_connect(patience)
        .timeout_per_read(patience)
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
    let body = config(PATIENCE)
        .build()
        .new_agent()
        .get(url)
        .call()
        .map_err(|error| network(&error))?
        .into_body();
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

    #[test]
    fn a_slow_body_is_awaited_and_a_stalled_one_is_not() {
        let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
        let url = format!("http://{}/", listener.local_addr().unwrap());
        let server = std::thread::spawn(move || {
            let (mut stream, _) = listener.accept().unwrap();
            assert!(stream.read(&mut [0; 1024]).unwrap() > 0);
            stream.write_all(b"HTTP/1.1 200 OK\r\nContent-Length: 99\r\n\r\n").unwrap();
            for _ in 0..15 {
                std::thread::sleep(Duration::from_millis(100));
                stream.write_all(b"x").unwrap();
            }
            stream.set_read_timeout(Some(Duration::from_secs(20))).unwrap();
            // It ends without an error only if the client hangs up.
            stream.read_to_end(&mut Vec::new())
        });
        let agent = config(Duration::from_secs(1)).proxy(None).build().new_agent();
        let mut body = Vec::new();
        let read = agent.get(&url).call().unwrap().into_body().into_reader().read_to_end(&mut body);
        assert!(read.unwrap_err().to_string().contains("timeout"));
        assert_eq!(body.len(), 15);
        drop(agent);
        server.join().unwrap().unwrap();
    }
}
