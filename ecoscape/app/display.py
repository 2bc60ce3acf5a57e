"""A study at a glance, as a notebook shows it. A large study shows only its ledger, to be quick."""

from typing import Any

import jinja2

from ecoscape.app.heard_words import what_is_heard
from ecoscape.errors import EcoscapeError
from ecoscape.pipeline.naming import names as naming
from ecoscape.pipeline.reading.views import open_view
from ecoscape.pipeline.status.study_status import build_status
from ecoscape.shell import quoted
from ecoscape.store import models
from ecoscape.store.folder import Folder
from ecoscape.store.names import read_class_colours
from ecoscape.store.settings import find_settings
from ecoscape.summaries.colours import UNNAMED, class_colours

_MOST_SITES = 8
# Above this many, reading every minute's sounds would keep the notebook waiting.
_MOST_SITE_DAYS = 1000
_TEMPLATE = """
<div class="tex2jax_ignore mathjax_ignore" style="max-width: 760px; line-height: 1.5">
<div><b style="font-size: 1.3em">{{ folder.name }}</b>
  <span style="opacity: .65">ecoscape study{{ ", synthesised" if synthetic }}</span></div>
{% if problem %}<div>{{ problem }}</div>{% else %}
<div>{{ "{:,}".format(minutes.with_values) }} minutes at {{ sites | length }}
  site{{ "s" if sites | length != 1 }} · {{ indices | length }} indices, profile {{ profile }} ·
  {% if model %}{{ model.k2 }} clusters (model {{ model.number }}), {{ named }} named
  {% else %}no clusters yet{% endif %}
  {% if skipped %} · {{ skipped | length }} files skipped{% endif %}</div>
{% if heard.sentences %}<div style="margin-top: 8px"><b>What is heard</b> (model-labelled)</div>
{% endif %}{% for sentence in heard.sentences %}<div>{{ sentence }}</div>{% endfor %}
{% if heard.notes or heard.accuracy %}<div style="opacity: .65; margin: 4px 0">
  {{ (heard.notes + heard.accuracy + [heard.how_to_check]) | join(" ") | replace("`", "") }}</div>
{% endif %}
{% if shares and named %}
<div style="display: flex; height: 14px; margin: 8px 0 4px; gap: 1px">
  {% for label, colour, share in shares %}
  <div style="width: {{ 100 * share }}%; background: {{ colour }}"></div>{% endfor %}</div>
<div>{% for label, colour, share in shares %}<span style="margin-right: 12px; white-space: nowrap">
  <span style="color: {{ colour }}">■</span> {{ label }} {{ "{:.0%}".format(share) }}</span>
  {% endfor %}<span style="opacity: .65">of the fitted minutes</span></div>
{% endif %}
<table style="margin: 8px 0">
<tr><th>Site</th><th>From</th><th>To</th><th>Days</th><th>Labelled minutes</th></tr>
{% for site in sites[:most] if site.minutes %}<tr><td>{{ site.site }}</td>
  <td>{{ site.first_day }}</td><td>{{ site.last_day }}</td><td>{{ site.recorded_days }}</td>
  <td>{{ "{:,}".format(site.minutes.labelled) }}</td></tr>{% endfor %}
{% if sites | length > most %}<tr><td colspan="5">and {{ sites | length - most }} more</td></tr>
{% endif %}</table>
{% for sentence in advice %}
<div style="border-left: 3px solid #D55E00; padding-left: 8px; margin: 4px 0">{{ sentence }}</div>
{% endfor %}
<div style="opacity: .65">Try <code>.plot("diel")</code>, <code>.explore()</code>,
  <code>{{ ".names()" if model else ".cluster()" }}</code>, <code>.cube</code> or
  <code>.status()</code>.</div>
{% endif %}</div>
"""


def study_html(folder: Folder) -> str:
    try:
        facts = _facts(folder)
    except EcoscapeError as error:
        facts = {"problem": str(error)}
    template = jinja2.Environment(autoescape=True).from_string(_TEMPLATE)
    return template.render(facts, folder=folder, most=_MOST_SITES)


def _facts(folder: Folder) -> dict[str, Any]:
    settings = find_settings(folder)
    if settings is None:
        return {"problem": "Nothing is here yet. Start with .run(AUDIO), or try .demo()."}
    status = build_status(folder, settings)
    facts: dict[str, Any] = {**status, "heard": {}}
    if 0 < sum(site.get("recorded_days", 0) for site in status["sites"]) <= _MOST_SITE_DAYS:
        facts["heard"] = what_is_heard(open_view(folder), quoted(folder))
    if settings.model:
        sizes = models.read_arrays(folder, settings.model)["sizes"]
        clusters = naming.cluster_names(folder, settings.model, len(sizes))
        facts["named"] = int(naming.is_named(clusters).sum())
        classes = clusters["category"].replace("", UNNAMED)
        facts["shares"] = [
            (label, colour, sizes[classes == label].sum() / sizes.sum())
            for label, colour in class_colours(classes, read_class_colours(folder)).items()
        ]
    return facts
