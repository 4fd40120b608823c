//! Reports as metrics, in Prometheus's text format.

use std::collections::BTreeMap;

use jiff::Timestamp;

use crate::redact::Redacted;
use crate::report::{Link, LinkStatus, Report, Status, Verdict};

struct Gauge {
    name: &'static str,
    help: &'static str,
    samples: fn(&Report) -> Vec<Sample<'_>>,
}

/// Labels, and a value.
type Sample<'a> = (Vec<(&'static str, &'a str)>, i64);

const GAUGES: [Gauge; 5] = [
    Gauge {
        name: "verdict",
        help: "1 for the verdict of the last run, and 0 for the others.",
        samples: verdict,
    },
    Gauge {
        name: "link_status",
        help: "1 for the status of each link, and 0 for the others.",
        samples: links,
    },
    Gauge {
        name: "findings",
        help: "The number of failures, warnings and unknowns with each code.",
        samples: findings,
    },
    Gauge { name: "info", help: "The versions and the route, as labels.", samples: info },
    Gauge { name: "last_run_timestamp_seconds", help: "When the last run ended.", samples: last_run },
];

pub fn render(reports: &[Redacted]) -> String {
    let mut lines = Vec::new();
    for Gauge { name, help, samples } in GAUGES {
        let name = format!("hermes_browser_{name}");
        lines.extend([format!("# HELP {name} {help}\n"), format!("# TYPE {name} gauge\n")]);
        for report in reports {
            lines.extend(samples(report).into_iter().map(|sample| line(&name, report, sample)));
        }
    }
    lines.concat()
}

fn line(name: &str, Report { hermes, .. }: &Report, (labels, value): Sample<'_>) -> String {
    let whose = [("user", hermes.user.as_str()), ("profile", &hermes.profile), ("home", &hermes.home)];
    let container = hermes.container.as_deref().map(|name| ("container", name));
    let label = |(name, value): (&str, &str)| {
        format!("{name}=\"{}\"", value.replace('\\', r"\\").replace('"', "\\\"").replace('\n', r"\n"))
    };
    let labels: Vec<_> = whose.into_iter().chain(container).chain(labels).map(label).collect();
    format!("{name}{{{}}} {value}\n", labels.join(","))
}

fn verdict(report: &Report) -> Vec<Sample<'_>> {
    let sample = |&verdict: &Verdict| (vec![("verdict", verdict.word())], (verdict == report.verdict).into());
    Verdict::ALL.iter().map(sample).collect()
}

fn links(report: &Report) -> Vec<Sample<'_>> {
    let sample = |link: &Link, status: LinkStatus| {
        (vec![("link", link.id.word()), ("status", status.word())], (status == link.status).into())
    };
    report
        .links
        .iter()
        .flat_map(|link| LinkStatus::ALL.iter().map(move |&status| sample(link, status)))
        .collect()
}

fn findings(report: &Report) -> Vec<Sample<'_>> {
    let mut counts = BTreeMap::new();
    for finding in report.findings().filter(|finding| finding.status > Status::Pass) {
        let ignored = if finding.ignored { "true" } else { "false" };
        let labels =
            vec![("code", finding.code.name()), ("status", finding.status.word()), ("ignored", ignored)];
        *counts.entry(labels).or_default() += 1;
    }
    counts.into_iter().collect()
}

fn info(Report { hermes, doctor_version, .. }: &Report) -> Vec<Sample<'_>> {
    let labels = [
        ("doctor_version", Some(doctor_version)),
        ("hermes_version", hermes.version.as_ref()),
        ("helper_version", hermes.helper_version.as_ref()),
        ("browser_version", hermes.browser_version.as_ref()),
        ("route", hermes.route.as_ref()),
    ];
    vec![(labels.map(|(name, value)| (name, value.map_or("", String::as_str))).into(), 1)]
}

fn last_run(report: &Report) -> Vec<Sample<'_>> {
    report.generated_at.parse::<Timestamp>().map(|at| (Vec::new(), at.as_second())).into_iter().collect()
}
