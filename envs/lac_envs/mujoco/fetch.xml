<!--
  The Fetch arm at a table, reduced to what the reach task feels.

  Lengths, inertias, joint and solver figures are those of Gymnasium-Robotics 1.4.2 (MIT licence,
  Copyright (c) 2022 Farama Foundation), whose model OpenAI adapted from Fetch Robotics'. The head
  does not tilt, and primitives stand in for the collision meshes.
-->
<mujoco model="fetch-reach">
  <compiler angle="radian"/>
  <option timestep="0.002" jacobian="dense">
    <flag actuation="disable" sensor="disable" island="disable" midphase="disable"/>
  </option>

  <default>
    <joint armature="1" damping="50"/>
    <!-- Links of the arm collide with obstacles, never with each other. -->
    <geom contype="0" conaffinity="1" margin="0.001" solimp="0.99 0.99 0.01" solref="0.01 1"/>
    <default class="furniture">
      <geom margin="0" solimp="0.9 0.95 0.001" solref="0.02 1"/>
    </default>
    <default class="base">
      <joint type="slide" armature="0.0001" damping="1e11"/>
    </default>
    <default class="arm">
      <geom type="capsule" size="0.052" contype="1" conaffinity="0"/>
      <default class="finger">
        <joint type="slide" range="0 0.05" armature="100" damping="1000"
               solimplimit="0.99 0.999 0.01" solreflimit="0.01 1"/>
        <geom type="box" size="0.0385 0.007 0.0135" condim="4" friction="1 0.05 0.01"/>
      </default>
    </default>
  </default>

  <worldbody>
    <geom name="floor" class="furniture" type="plane" size="0 0 1"/>
    <geom name="table" class="furniture" type="box" pos="1.3 0.75 0.2" size="0.25 0.35 0.2"/>
    <body name="target" mocap="true"/>

    <!-- The base barely moves, but its joints set how soft the solver makes the weld. -->
    <body name="base" pos="0.6918 0.7441 0">
      <joint name="base_x" class="base" axis="1 0 0"/>
      <joint name="base_y" class="base" axis="0 1 0"/>
      <joint name="base_z" class="base" axis="0 0 1"/>
      <inertial mass="83.4172" pos="0 0 0" diaginertia="1.2869 1.2236 0.9868"/>
      <geom name="base" type="cylinder" pos="0 0 0.1795" size="0.275 0.1795"/>

      <body name="torso" pos="-0.0869 0 0.3774">
        <joint name="torso" type="slide" axis="0 0 1" range="0.0386 0.3861" damping="1e7"/>
        <inertial mass="10.7796" pos="-0.0013 -0.0009 0.2935" diaginertia="0.3365 0.3354 0.0943"/>
        <geom name="torso" type="box" pos="-0.05 0 0.316" size="0.135 0.171 0.287"/>

        <body name="head" pos="0.0531 0 0.603">
          <joint name="head_pan" axis="0 0 1" range="-1.57 1.57"/>
          <inertial mass="3.1643" pos="0.0661 0.0122 0.0477" diaginertia="0.02 0.025 0.03"/>
          <geom name="head" type="box" pos="0.0425 0 0.058" size="0.1 0.143 0.055"/>
          <geom name="face" type="cylinder" fromto="0.1425 -0.143 0.058 0.1425 0.143 0.058"
                size="0.055"/>
        </body>

        <body name="shoulder_pan" childclass="arm" pos="0.1195 0 0.3486">
          <joint name="shoulder_pan" axis="0 0 1" range="-1.6056 1.6056"/>
          <inertial mass="2.5587" pos="0.0927 -0.0056 0.0564" quat="-0.1364 0.7624 -0.1562 0.613"
                    diaginertia="0.009 0.0086 0.0041"/>
          <body name="shoulder_lift" pos="0.117 0 0.06">
            <joint name="shoulder_lift" axis="0 1 0" range="-1.221 1.518"/>
            <inertial mass="2.6615" pos="0.1432 0.0072 -0.0001" quat="0.4382 0.4382 0.555 0.555"
                      diaginertia="0.0116 0.0112 0.0023"/>
            <geom name="shoulder" fromto="0 0.01 0 0.12 0 0"/>
            <body name="upper_arm" pos="0.219 0 0">
              <joint name="upper_arm_roll" axis="1 0 0"/>
              <inertial mass="2.3311" pos="0.1165 0.0014 0" quat="-0.0136 0.707 0.0136 0.707"
                        diaginertia="0.0047 0.0045 0.0019"/>
              <geom name="upper_arm" fromto="-0.048 0 0 0.133 0 0"/>
              <body name="elbow" pos="0.133 0 0">
                <joint name="elbow_flex" axis="0 1 0" range="-2.251 2.251"/>
                <inertial mass="2.1299" pos="0.1279 0.0073 0" quat="0.4332 0.4332 0.5589 0.5589"
                          diaginertia="0.0086 0.0084 0.002"/>
                <geom name="forearm" fromto="0 0 0 0.3215 0 0"/>
                <body name="forearm" pos="0.197 0 0">
                  <joint name="forearm_roll" axis="1 0 0" armature="2.7538" damping="3.5247"
                         stiffness="10"/>
                  <inertial mass="1.6563" pos="0.1097 -0.0266 0" quat="-0.0715 0.7035 0.0715 0.7035"
                            diaginertia="0.0035 0.0031 0.0015"/>
                  <body name="wrist" pos="0.1245 0 0">
                    <joint name="wrist_flex" axis="0 1 0" range="-2.16 2.16"/>
                    <inertial mass="1.725" pos="0.0882 0.0009 -0.0001"
                              quat="0.4895 0.4895 0.5103 0.5103" diaginertia="0.0042 0.0042 0.0018"/>
                    <geom name="wrist" fromto="0 0 0 0.12 0 0"/>
                    <body name="cuff" pos="0.1385 0 0">
                      <joint name="wrist_roll" axis="1 0 0"/>
                      <inertial mass="0.1354" pos="0.0095 0.0004 -0.0002"
                                diaginertia="0.0001 0.0001 0.0001"/>
                      <body name="gripper" pos="0.1664 0 0">
                        <inertial mass="1.5175" pos="-0.09 -0.0001 -0.0017"
                                  diaginertia="0.0013 0.0019 0.0024"/>
                        <geom name="palm" type="box" pos="-0.093 0 0" size="0.061 0.06 0.036"/>
                        <site name="grip" pos="0.02 0 0"/>
                        <body name="right_finger" childclass="finger" pos="0 0.0159 0">
                          <joint name="right_finger" axis="0 1 0"/>
                          <inertial mass="4" pos="-0.01 0 0" diaginertia="0.1 0.1 0.1"/>
                          <geom name="right_finger" pos="0 -0.008 0"/>
                        </body>
                        <body name="left_finger" childclass="finger" pos="0 -0.0159 0">
                          <joint name="left_finger" axis="0 -1 0"/>
                          <inertial mass="4" pos="-0.01 0 0" diaginertia="0.1 0.1 0.1"/>
                          <geom name="left_finger" pos="0 0.008 0"/>
                        </body>
                      </body>
                    </body>
                  </body>
                </body>
              </body>
            </body>
          </body>
        </body>
      </body>
    </body>
  </worldbody>

  <equality>
    <weld body1="target" body2="gripper" relpose="0 0 0 1 0 0 0"/>
  </equality>
</mujoco>
