//! Sizes and times, as people write them.

use std::time::Duration;

/// A number and what follows it.
fn quantity(text: &str) -> Option<(f64, String)> {
    let (number, unit) =
        text.trim().split_at(text.trim().find(char::is_alphabetic).unwrap_or(text.trim().len()));
    Some((number.trim().parse().ok().filter(|number: &f64| *number >= 0.0)?, unit.to_lowercase()))
}

/// `GB` counts in thousands; `G` and `GiB` in 1024s, as Slurm does.
pub fn parse_size(text: &str) -> Result<u64, String> {
    let bytes = quantity(text).and_then(|(number, unit)| {
        let (power, rest) = (1..)
            .zip(["k", "m", "g", "t"])
            .find_map(|(power, prefix)| Some((power, unit.strip_prefix(prefix)?)))
            .unwrap_or((0, &unit));
        let base: f64 = match rest {
            "b" => 1000.0,
            "" | "ib" => 1024.0,
            _ => return None,
        };
        Some((number * base.powi(power)) as u64)
    });
    bytes.ok_or_else(|| "expected a size such as 500MB or 6GiB".into())
}

pub fn parse_age(text: &str) -> Result<Duration, String> {
    let units = [
        ("seconds", 1.0),
        ("minutes", 60.0),
        ("hours", 3600.0),
        ("days", 86_400.0),
        ("weeks", 604_800.0),
    ];
    let age = quantity(text).and_then(|(number, unit)| {
        let (_, seconds) = units
            .iter()
            .find(|(name, _)| name.starts_with(&unit) && (!unit.is_empty() || number == 0.0))?;
        Duration::try_from_secs_f64(number * seconds).ok()
    });
    age.ok_or_else(|| "expected a time such as 12h, 30d or 2w".into())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sizes_and_ages_are_read_with_their_units() {
        assert_eq!(
            ["0", "6GB", "1.5 KiB", "2m"].map(|text| parse_size(text).unwrap()),
            [0, 6_000_000_000, 1536, 2 << 20]
        );
        assert_eq!(
            ["0", "90s", "1.5h", "30 days"].map(|text| parse_age(text).unwrap().as_secs()),
            [0, 90, 5400, 2_592_000]
        );
        assert!(
            ["", "-1G", "3 apples"].iter().all(|text| parse_size(text).is_err())
                && parse_age("30").is_err()
        );
    }
}
