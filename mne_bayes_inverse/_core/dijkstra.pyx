# cython: boundscheck=False, wraparound=False, initializedcheck=False, cdivision=True
"""Shortest paths of bounded length, at a cost that does not grow with the rest of the graph."""

import numpy as np

from libc.math cimport INFINITY


cdef class Walker:
    """Dijkstra's search on a graph in CSR form, whose entries are the lengths of its edges."""

    cdef const int[::1] starts, targets
    cdef const double[::1] lengths
    cdef double[::1] distances, keys
    cdef int[::1] heap, reached
    cdef Py_ssize_t size

    def __init__(self, const int[::1] starts, const int[::1] targets, const double[::1] lengths):
        self.starts, self.targets, self.lengths = starts, targets, lengths
        self.distances = np.full(len(starts) - 1, INFINITY)
        self.reached = np.empty(len(starts), np.intc)
        self.heap, self.keys = np.empty(len(targets) + 1, np.intc), np.empty(len(targets) + 1)

    def within(self, const Py_ssize_t[::1] centres, double radius):
        """CSR arrays with a row for each centre: distances and nodes, the nearest first."""
        cdef Py_ssize_t i, j, count, total = 0
        cdef Py_ssize_t[::1] ends = np.zeros(len(centres) + 1, np.intp)
        cdef int[::1] nodes = np.empty(0, np.intc)
        cdef double[::1] found = np.empty(0)
        for i in range(centres.shape[0]):
            count = self.walk(centres[i], radius)
            if total + count > nodes.shape[0]:
                room = max(nodes.shape[0], min(count * (centres.shape[0] - i), 1 << 22), count)
                nodes = np.concatenate([nodes, np.empty(room, np.intc)])
                found = np.concatenate([found, np.empty(room)])
            for j in range(count):
                nodes[total + j], found[total + j] = self.reached[j], self.distances[self.reached[j]]
            self.forget(count)
            total += count
            ends[i + 1] = total
        return np.asarray(found[:total]), np.asarray(nodes[:total]), np.asarray(ends)

    def grow(self, const Py_ssize_t[::1] order, double radius):
        """In this order, let each node that is still free seed all free nodes within `radius`.

        Return the seed of each node, or -1.
        """
        cdef Py_ssize_t i, j, count
        cdef Py_ssize_t[::1] seeds = np.full(self.distances.shape[0], -1, np.intp)
        for i in range(order.shape[0]):
            if seeds[order[i]] < 0:
                count = self.walk(order[i], radius)
                for j in range(count):
                    if seeds[self.reached[j]] < 0:
                        seeds[self.reached[j]] = order[i]
                self.forget(count)
        return np.asarray(seeds)

    cdef Py_ssize_t walk(self, int centre, double radius) noexcept:
        """Fill `reached` and their `distances`, and return how many they are."""
        cdef Py_ssize_t edge, count = 0
        cdef int node
        cdef double here, there
        self.size = 0
        self.distances[centre] = 0
        self.push(centre, 0)
        while self.size:
            node, here = self.heap[0], self.keys[0]
            self.pop()
            if here > self.distances[node]:
                continue
            self.reached[count] = node
            count += 1
            for edge in range(self.starts[node], self.starts[node + 1]):
                there = here + self.lengths[edge]
                if there < self.distances[self.targets[edge]] and there <= radius:
                    self.distances[self.targets[edge]] = there
                    self.push(self.targets[edge], there)
        return count

    cdef inline void forget(self, Py_ssize_t count) noexcept:
        cdef Py_ssize_t j
        for j in range(count):
            self.distances[self.reached[j]] = INFINITY

    cdef inline void push(self, int node, double key) noexcept:
        cdef Py_ssize_t parent, i = self.size
        self.size += 1
        while i:
            parent = (i - 1) >> 1
            if self.keys[parent] <= key:
                break
            self.heap[i], self.keys[i], i = self.heap[parent], self.keys[parent], parent
        self.heap[i], self.keys[i] = node, key

    cdef inline void pop(self) noexcept:
        self.size -= 1
        cdef Py_ssize_t i = 0, child = 1
        cdef double key = self.keys[self.size]
        while child < self.size:
            child += self.keys[child + 1] < self.keys[child]
            if key <= self.keys[child]:
                break
            self.heap[i], self.keys[i] = self.heap[child], self.keys[child]
            i, child = child, 2 * child + 1
        self.heap[i], self.keys[i] = self.heap[self.size], key
