"""Works perf's exported-sql-viewer.py, unchanged, through its menus and dialogs.

usage: viewer_driver.py DATABASE STEP [ARGUMENT...]

Prints what the window of the step shows, as JSON, and leaves viewer.png and viewer.sql in the current folder.  The
viewer forks, and caches its models for the life of the process, so each step has a process of its own.
"""

import importlib.util
import json
import sys
import time
from pathlib import Path

from PySide2.QtCore import QModelIndex, QTimer
from PySide2.QtWidgets import QAction, QApplication

SCRIPT = Path("/usr/lib/perf-core/scripts/python/exported-sql-viewer.py")


def load_script():
    sys.path.insert(0, str(SCRIPT.parent))
    spec = importlib.util.spec_from_file_location("viewer", SCRIPT)
    sys.modules[spec.name] = module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


def log_queries(script):
    execute = script.QueryExec

    def logged(query, sql):
        execute(query, sql)
        with open("viewer.sql", "a") as log:
            print(sql, file=log)

    script.QueryExec = logged


def cells(model, row, parent=QModelIndex()):
    return {model.columnHeader(column).strip(): str(model.index(row, column, parent).internalPointer().getData(column))
            for column in range(model.columnCount())}


def tree(model, levels, parent=QModelIndex()):
    return [{**cells(model, row, parent), "children": tree(model, levels - 1, model.index(row, 0, parent))}
            for row in range(model.rowCount(parent) if levels else 0)]


class Viewer:
    def __init__(self, database):
        script = load_script()
        log_queries(script)
        reference = script.DBRef(True, database)
        self.state = script.Glb(reference, *reference.Open("main"))
        self.app = self.state.app = QApplication([])
        self.main = self.state.mainwindow = script.MainWindow(self.state)
        self.main.resize(1400, 700)
        self.main.show()

    def wait_until(self, condition):
        while not condition():
            self.app.processEvents()
            time.sleep(0.005)

    def fill_dialog(self, fields):
        dialog = self.app.activeModalWidget()
        for item in dialog.data_items:
            if (text := {"Report name:": "Report", **fields}.get(item.label)) is not None:
                item.widget.setText(text)
                item.widget.editingFinished.emit()
        dialog.ok_button.click()

    def open(self, label, fields=None):
        """`fields` is for the dialog that the menu entry shows first."""
        action, = (each for each in self.main.findChildren(QAction) if each.text().replace("&", "") == label)
        if fields is not None:
            QTimer.singleShot(0, lambda: self.fill_dialog(fields))
        action.trigger()
        window = self.main.mdi_area.subWindowList()[-1]
        window.showMaximized()
        return window

    def fetched(self, model):
        """The first batch of rows, which another process reads."""
        self.wait_until(lambda: model.rowCount(QModelIndex()) > 0 or not model.HasMoreRecords())
        return range(model.rowCount(QModelIndex()))

    def table_rows(self, model):
        return [{model.columnHeader(column): model.child_items[row].getData(column)
                 for column in range(model.columnCount())} for row in self.fetched(model)]

    # -- the steps --

    def tree(self, label, levels):
        window = self.open(label)
        shown = tree(window.model, int(levels))
        window.view.expandToDepth(int(levels) - 2)
        return shown

    def find(self, label, name):
        """The rows from the root to the one that is found."""
        window = self.open(label)
        window.find_bar.Activate()
        window.find_bar.textbox.setEditText(name)
        window.find_bar.next_button.click()
        self.wait_until(window.find_bar.progress.isHidden)
        rows, index = [], window.view.currentIndex()
        while index.internalPointer().level:
            rows.insert(0, cells(window.model, index.row(), index.parent()))
            index = index.parent()
        return rows

    def branches(self, fields=None):
        window = self.open("Selected branches", json.loads(fields)) if fields else self.open("All branches")
        return [cells(window.model, row) for row in self.fetched(window.model)]

    def top_calls(self, fields):
        return self.table_rows(self.open("Top calls by elapsed time", json.loads(fields)).model)

    def tables(self, *names):
        return {name: self.table_rows(self.open(name).data_model) for name in names}

    def time_chart(self):
        """For each CPU, the time and tid of each bar."""
        collection = self.open("Time chart by CPU").widget.collection
        return {graph.cpu: [(int(graph.XToData(point.x)), point.hregion.tid) for point in graph.points]
                for graph in collection.data}


def main(database, step, *arguments):
    viewer = Viewer(database)
    try:
        shown = getattr(viewer, step)(*arguments)
        viewer.app.processEvents()
        viewer.main.grab().save("viewer.png")
    finally:
        viewer.state.ShutdownInstances()
    json.dump(shown, sys.stdout, default=str)


if __name__ == "__main__":
    main(*sys.argv[1:])
