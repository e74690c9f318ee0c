<!--
  The Franka Emika Panda under torque control, without meshes or contacts.

  Kinematics and limits are the manufacturer's. The inertials were identified by Gaz, Cognetti,
  Oliva, Robuffo Giordano and De Luca (IEEE RA-L, 2019), and are published in franka_description
  (Apache-2.0, Copyright Franka Robotics GmbH) and in MuJoCo Menagerie (Apache-2.0). Armature and
  damping are Menagerie's.
-->
<mujoco model="panda">
  <compiler angle="radian"/>
  <option timestep="0.002" jacobian="dense">
    <flag contact="disable" equality="disable" sensor="disable" island="disable"/>
  </option>
  <size memory="64K"/>

  <custom>
    <numeric name="max_speed" data="2.175 2.175 2.175 2.175 2.61 2.61 2.61"/>
  </custom>

  <default>
    <!-- The torque limit covers the command and the gravity compensation together. -->
    <joint armature="0.1" damping="1" actuatorgravcomp="true" actuatorfrcrange="-87 87"/>
    <default class="wrist">
      <joint actuatorfrcrange="-12 12"/>
    </default>
    <!-- A motor's activation is its torque, and its control is the torque's rate in N m/s. -->
    <general dyntype="integrator" ctrlrange="-1000 1000" actrange="-1 1" actearly="true"/>
  </default>

  <worldbody>
    <body name="link1" pos="0 0 0.333">
      <joint name="joint1" range="-2.8973 2.8973"/>
      <inertial mass="4.970684" pos="0.003875 0.002081 -0.04762"
                fullinertia="0.70337 0.70661 0.009117 -0.000139 0.006772 0.019169"/>
      <body name="link2" quat="1 -1 0 0">
        <joint name="joint2" range="-1.7628 1.7628"/>
        <inertial mass="0.646926" pos="-0.003141 -0.02872 0.003495"
                  fullinertia="0.007962 0.02811 0.025995 -0.003925 0.010254 0.000704"/>
        <body name="link3" pos="0 -0.316 0" quat="1 1 0 0">
          <joint name="joint3" range="-2.8973 2.8973"/>
          <inertial mass="3.228604" pos="0.027518 0.039252 -0.066502"
                    fullinertia="0.037242 0.036155 0.01083 -0.004761 -0.011396 -0.012805"/>
          <body name="link4" pos="0.0825 0 0" quat="1 1 0 0">
            <joint name="joint4" range="-3.0718 -0.0698"/>
            <inertial mass="3.587895" pos="-0.05317 0.104419 0.027454"
                      fullinertia="0.025853 0.019552 0.028323 0.007796 -0.001332 0.008641"/>
            <body name="link5" pos="-0.0825 0.384 0" quat="1 -1 0 0" childclass="wrist">
              <joint name="joint5" range="-2.8973 2.8973"/>
              <inertial mass="1.225946" pos="-0.011953 0.041065 -0.038437"
                        fullinertia="0.035549 0.029474 0.008627 -0.002117 -0.004037 0.000229"/>
              <body name="link6" quat="1 1 0 0">
                <joint name="joint6" range="-0.0175 3.7525"/>
                <inertial mass="1.666555" pos="0.060149 -0.014117 -0.010517"
                          fullinertia="0.001964 0.004354 0.005433 0.000109 -0.001158 0.000341"/>
                <body name="link7" pos="0.088 0 0" quat="1 1 0 0">
                  <joint name="joint7" range="-2.8973 2.8973"/>
                  <inertial mass="0.735522" pos="0.010517 -0.004252 0.061597"
                            fullinertia="0.012516 0.010027 0.004815 -0.000428 -0.001196 -0.000741"/>
                  <site name="flange" pos="0 0 0.107"/>
                  <body name="hand" pos="0 0 0.107" quat="0.92387953251 0 0 -0.38268343237">
                    <inertial mass="0.73" pos="-0.01 0 0.03" diaginertia="0.001 0.0025 0.0017"/>
                    <site name="tool_centre" pos="0 0 0.1034"/>
                    <!-- Both fingers, closed. -->
                    <body name="fingers" pos="0 0 0.0584">
                      <inertial mass="0.03" pos="0 0 0" diaginertia="4.75e-6 4.75e-6 1.5e-6"/>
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

  <actuator>
    <general name="joint1" joint="joint1"/>
    <general name="joint2" joint="joint2"/>
    <general name="joint3" joint="joint3"/>
    <general name="joint4" joint="joint4"/>
    <general name="joint5" joint="joint5"/>
    <general name="joint6" joint="joint6"/>
    <general name="joint7" joint="joint7"/>
  </actuator>
</mujoco>
