"""Hover, follow a circle, and visit waypoints."""

import itertools
import math
from abc import abstractmethod
from dataclasses import dataclass

import numpy as np
from gymnasium.spaces import Box

from lac_envs.bullet.client import bullet
from lac_envs.bullet.quadrotor.crazyflie import (
    ARM,
    PHYSICS_RATE,
    PHYSICS_STEPS_PER_LOOP,
    Airframe,
    Crazyflie,
    Vector,
)
from lac_envs.charged import ChargedEnv, Task
from lac_envs.conventions import Float64, tracking_info
from lac_envs.geometry import Polyline, Scene, rectangle
from lac_envs.parameters import NonNegative, Positive
from lac_envs.simulated import Reading

HOME, MAX_RATE, MAX_THROTTLE, KICK_SPEED = (0.0, 0.0, 1.0), math.pi, 0.8, 1.0
LOOP_DT = PHYSICS_STEPS_PER_LOOP / PHYSICS_RATE
WAYPOINTS, NEAREST_WAYPOINT, LOWEST_WAYPOINT, WAYPOINT_SHARE_OF_DOME = 4, 1.0, 0.1, 0.9
#: At its true size the quadrotor would be one dot.
DRAWN_ARM = 0.25


@dataclass(frozen=True, kw_only=True)
class Flight(Task, Airframe):
    charged_steps: NonNegative = 400
    dome: Positive = 3.0
    start_spread: NonNegative = 0.2


@dataclass(frozen=True, kw_only=True)
class Tracking(Flight):
    path_radius: NonNegative = 1.0
    path_period: Positive = 4.0
    climb: NonNegative = 0.25
    climb_period: Positive = 10.0


@dataclass(frozen=True, kw_only=True)
class Waypoints(Flight):
    max_cost: Positive = 40.0
    dome: Positive = 5.0
    reach_distance: Positive = 0.2


class FlightEnv[FlightT: Flight](ChargedEnv[FlightT]):
    #: Of the rate loop, in one step.
    loops = 3

    @abstractmethod
    def _aim(self) -> tuple[Vector, float, Vector]:
        """The goal now, what a step costs beside the distance to it, and further observations."""

    def _build(self) -> Box[np.float32]:
        self.dt = self.loops * LOOP_DT
        high = np.array([*[MAX_RATE] * 3, MAX_THROTTLE], np.float32)
        return Box(-high * np.array([1, 1, 1, 0], np.float32), high)

    def _begin(self, rng: np.random.Generator) -> None:
        start = HOME + self.plant.start_spread * rng.uniform(-1, 1, 3)
        self.craft = Crazyflie(self.plant, tuple(start.tolist()), rng)
        self._command = [0.0, 0.0, 0.0, self.craft.throttles[0]]

    def _advance(self, command: Float64) -> None:
        self._command = command.tolist()
        self.craft.fly(self._command, self.loops)

    def _measure(self) -> Reading:
        craft, (goal, surcharge, extra) = self.craft, self._aim()
        position = craft.position
        motion = *craft.rates, *craft.attitude, *craft.velocity, *position
        observation = np.array([*motion, *self._command, *craft.throttles, *extra], np.float32)
        failed = position[2] < ARM or math.hypot(*position) > self.plant.dome
        info = tracking_info(goal, position)
        return observation, math.dist(position, goal) + surcharge, failed, info

    def _knock(self, direction: int) -> None:
        forward, *others = self.craft.velocity
        self.craft.velocity = (forward + direction * KICK_SPEED, *others)

    def scene(self) -> Scene:
        """From the side: x to the right, z upwards."""
        (x, _, z), dome = self.craft.position, self.plant.dome
        across, _, up = bullet.rotateVector(self.craft.attitude, (DRAWN_ARM, 0, 0))
        goal_x, _, goal_z = self._aim()[0]
        lines = (
            Polyline("floor", "ground", ((-dome, 0.0), (dome, 0.0))),
            Polyline("goal", "target", rectangle((goal_x, goal_z), 0.06, 0.06)),
            Polyline("quadrotor", "body", ((x - across, z - up), (x + across, z + up))),
        )
        return Scene((-dome, dome), (-0.1, dome), lines)


class HoverEnv(FlightEnv[Flight]):
    """Hold a Crazyflie quadrotor level, one metre above the ground."""

    plant_type = Flight

    def _aim(self) -> tuple[Vector, float, Vector]:
        roll, pitch, _ = bullet.getEulerFromQuaternion(self.craft.attitude)
        return HOME, math.hypot(roll, pitch), ()


class TrackingEnv(FlightEnv[Tracking]):
    """Fly a Crazyflie quadrotor round a circle that rises and falls."""

    plant_type = Tracking

    def _aim(self) -> tuple[Vector, float, Vector]:
        plant, turns = self.plant, math.tau * self._steps * self.dt
        radius, angle = plant.path_radius, turns / plant.path_period
        height = HOME[2] + plant.climb * math.sin(turns / plant.climb_period)
        goal = radius * math.sin(angle), -radius * math.cos(angle), height
        return goal, 0.0, goal


class WaypointsEnv(FlightEnv[Waypoints]):
    """Fly a Crazyflie quadrotor through four points in turn."""

    plant_type = Waypoints
    loops = 4

    def _begin(self, rng: np.random.Generator) -> None:
        super()._begin(rng)
        furthest = WAYPOINT_SHARE_OF_DOME * self.plant.dome
        radius = rng.uniform(min(NEAREST_WAYPOINT, furthest), furthest, WAYPOINTS)
        tilt, heading = rng.uniform(0, math.tau, (2, WAYPOINTS))
        across = radius * np.sin(tilt) * [np.cos(heading), np.sin(heading)]
        heights = np.abs(radius * np.cos(tilt)).clip(LOWEST_WAYPOINT)
        self.waypoints = [tuple(point) for point in np.vstack([across, heights]).T.tolist()]
        legs = list(itertools.starmap(math.dist, itertools.pairwise(self.waypoints)))
        self._beyond = [sum(legs[index:], 0.0) for index in range(WAYPOINTS)]
        self.reached = 0

    def _advance(self, command: Float64) -> None:
        super()._advance(command)
        if math.dist(self.craft.position, self._aim()[0]) < self.plant.reach_distance:
            self.reached = min(self.reached + 1, WAYPOINTS)

    def _aim(self) -> tuple[Vector, float, Vector]:
        # With the route beyond the goal in the cost, reaching a waypoint is no setback.
        index = min(self.reached, WAYPOINTS - 1)
        goal, beyond, (x, y, z) = self.waypoints[index], self._beyond[index], self.craft.position
        return goal, beyond, (goal[0] - x, goal[1] - y, goal[2] - z, beyond)

    def _is_complete(self) -> bool:
        return self.reached == WAYPOINTS
