"""The explorer's messages, with each drawn figure held back until the test lets it arrive."""

from ecoscape.app.explorer.component import Explorer
from ecoscape.app.explorer.study_cache import StudyCache


class Page:
    def __init__(self, study, monkeypatch):
        self.messages, self._waiting = [], []
        monkeypatch.setattr(Explorer, "_send_msg", lambda _, sent: self.messages.append(sent))
        monkeypatch.setattr(Explorer, "_later", lambda _, *call: self._waiting.append(call))
        self._explorer = Explorer(StudyCache(study.folder))

    def send(self, **action):
        self._explorer._handle_msg(action)
        return self.messages[-1]

    def rings_when_drawn(self):
        rings = {}
        while self._waiting:
            future, send = self._waiting.pop(0)
            future.result()
            send(future)
            rings |= self.messages[-1]["rings"]
        return rings


def test_a_map_that_a_new_model_replaces_gets_no_ring_until_the_new_one_arrives(study, monkeypatch):
    study.cluster(k2=2, recut=True)
    page = Page(study, monkeypatch)
    page.send(do="open", place={"page": "clusters", "chosen": {"cluster": 1}})
    ring = page.rings_when_drawn()["sammon"]
    assert ring is not None and page.send(do="look")["rings"]["sammon"] == ring

    study.cluster(undo=True)
    reply = page.send(do="cluster", model=1, cluster=3)  # The map on the page has only 1 and 2.
    assert not reply["failed"] and reply["drawing"]["sammon"] and reply["rings"]["sammon"] is None
    again = page.send(do="look")
    assert not again["drawing"]["sammon"] and again["rings"]["sammon"] is None

    third = study.summary("sammon").sel(cluster=3)
    assert page.rings_when_drawn()["sammon"] == (third["x"].item(), third["y"].item())
