//! Wall-clock times, as durations since 1970.

use std::fs::Metadata;
use std::os::unix::fs::MetadataExt;
use std::time::{Duration, SystemTime};

const MONTHS: [&str; 12] = ["Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec"];

pub fn now() -> Duration {
    SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default()
}

/// The clock of systemd's monotonic times.
pub fn since_boot() -> Duration {
    rustix::time::clock_gettime(rustix::time::ClockId::Monotonic).try_into().unwrap_or_default()
}

/// Writes `1994-11-06T08:49:37Z`.
pub fn shown(time: Duration) -> String {
    let (days, seconds) = (time.as_secs() / 86_400, time.as_secs() % 86_400);
    let start = |year, month| moment(year, month, 1, "0:0:0").map_or(0, |start| start.as_secs() / 86_400);
    let year = (1970..9999).find(|year| start(year + 1, 1) > days).unwrap_or(9999);
    let month = (1..=12).rfind(|month| start(year, *month) <= days).unwrap_or(1);
    let day = days - start(year, month) + 1;
    format!("{year}-{month:02}-{day:02}T{:02}:{:02}:{:02}Z", seconds / 3600, seconds / 60 % 60, seconds % 60)
}

/// When a file last changed. Unlike the modification time, `tar` cannot set this one back.
pub fn changed_at(file: &Metadata) -> Duration {
    Duration::new(file.ctime().try_into().unwrap_or(0), file.ctime_nsec().try_into().unwrap_or(0))
}

/// Reads `Sun, 06 Nov 1994 08:49:37 GMT`.
pub fn parse_http(text: &str) -> Option<Duration> {
    let [_, day, month, year, time, "GMT"] = text.split(' ').collect::<Vec<_>>()[..] else { return None };
    let month = MONTHS.iter().zip(1..).find(|(name, _)| **name == month)?.1;
    moment(year.parse().ok()?, month, day.parse().ok()?, time)
}

/// Reads `Sun 1994-11-06 08:49:37.250000 UTC`, with or without the fraction.
pub fn parse_systemd(text: &str) -> Option<Duration> {
    let [_, date, time, "UTC"] = text.split(' ').collect::<Vec<_>>()[..] else { return None };
    let [year, month, day] = date.split('-').collect::<Vec<_>>()[..] else { return None };
    moment(year.parse().ok()?, month.parse().ok()?, day.parse().ok()?, time)
}

fn moment(year: u16, month: u8, day: u8, time: &str) -> Option<Duration> {
    let [hours, minutes, seconds] = time.split(':').collect::<Vec<_>>()[..] else { return None };
    // With years that start in March, the leap day comes last.
    let year = u64::from(year).checked_sub(u64::from(month < 3))?;
    let month = (u64::from(month) + 9) % 12;
    let days = year * 365 + year / 4 - year / 100 + year / 400 + (153 * month + 2) / 5 + u64::from(day);
    let minutes = u64::from(hours.parse::<u8>().ok()?) * 60 + u64::from(minutes.parse::<u8>().ok()?);
    let whole = Duration::from_secs((days.checked_sub(719_469)? * 1440 + minutes) * 60);
    // Reading a float would add 15 kB to the executor.
    let (seconds, fraction) = seconds.split_once('.').unwrap_or((seconds, ""));
    let nanoseconds = format!("{fraction:0<9.9}").parse().ok()?;
    Some(whole + Duration::new(seconds.parse::<u8>().ok()?.into(), nanoseconds))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn dates_match_the_unix_clock() {
        assert_eq!(parse_http("Sun, 06 Nov 1994 08:49:37 GMT"), Some(Duration::from_secs(784_111_777)));
        assert_eq!(parse_systemd("Thu 2024-02-29 00:00:01.25 UTC"), Some(Duration::from_millis(1_709_164_801_250)));
        assert_eq!(parse_systemd("Thu 1970-01-01 00:00:00 UTC"), Some(Duration::ZERO));
        assert_eq!(parse_systemd(""), None);
        assert_eq!(shown(Duration::from_secs(784_111_777)), "1994-11-06T08:49:37Z");
        assert_eq!(shown(Duration::from_secs(1_709_164_801)), "2024-02-29T00:00:01Z");
    }
}
